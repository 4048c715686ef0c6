# Runs the installer on Linux. Shortcuts and the registry become JSON files, and the download a copy of $env:UV_ZIP.
$null = New-PSDrive HKCU FileSystem $env:USERPROFILE

function New-Object($TypeName, $ComObject) {
    [pscustomobject]@{ Kind = $TypeName } |
        Add-Member -PassThru ScriptMethod DownloadFile { [IO.File]::Copy($env:UV_ZIP, $args[1], $true) } |
        Add-Member -PassThru ScriptMethod CreateShortcut {
            [pscustomobject]@{ File = $args[0]; TargetPath = ''; Arguments = ''; IconLocation = ''; WorkingDirectory = '' } |
                Add-Member -PassThru ScriptMethod Save { [IO.File]::WriteAllText($this.File, (ConvertTo-Json $this)) }
        }
}

function Set-ItemProperty($Path, $Name, $Value) { Add-Content $Path (ConvertTo-Json -Compress @{ $Name = $Value }) }

$installer, $options = $args[0], @($args | Select-Object -Skip 1)
$global:LASTEXITCODE = 0
& $installer @options
exit $LASTEXITCODE
