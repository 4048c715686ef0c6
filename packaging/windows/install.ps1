<#
.SYNOPSIS
Installs, upgrades or removes Overflight for the current user, without administrator rights.

.DESCRIPTION
Overflight gets a Python of its own. PATH and the other environment variables stay as they are, so QGIS is not
affected. An upgrade is installed beside the earlier version, which goes only once the new one has run.

.PARAMETER Source
A checkout or a wheel. Default: the checkout that holds this script.

.PARAMETER Gpu
Whether to install the CUDA libraries. Default: if there is an NVIDIA driver.

.PARAMETER Folder
Where the program goes. Projects and settings are not kept there, and outlive -Uninstall.
#>
#Requires -Version 5.1
[CmdletBinding(PositionalBinding = $false)]
param(
    [Parameter(Position = 0)] [string] $Source,
    [ValidateSet('auto', 'yes', 'no')] [string] $Gpu = 'auto',
    [string] $Folder = (Join-Path $env:LOCALAPPDATA 'Programs\Overflight'),
    [switch] $Uninstall
)

Set-StrictMode -Version Latest
$ErrorActionPreference = 'Stop'

$UvAddress = 'https://github.com/astral-sh/uv/releases/download/0.14.0/uv-x86_64-pc-windows-msvc.zip'
$PythonBuild = 'cpython-3.11-windows-x86_64-none'

$Folder = $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($Folder).TrimEnd('\')
$System = Join-Path $env:SystemRoot 'System32'
$Menu = Join-Path $env:APPDATA 'Microsoft\Windows\Start Menu\Programs\Overflight'
$AppsEntry = 'HKCU:\Software\Microsoft\Windows\CurrentVersion\Uninstall\Overflight'
# The copy of this script also marks the folder as one that may be deleted.
$Uninstaller = Join-Path $Folder 'overflight-setup.ps1'
$Icon = Join-Path $Folder 'overflight.ico'

function Invoke-Program([string] $Program, [string[]] $Arguments) {
    # Windows PowerShell would take redirected progress on stderr for an error.
    $ErrorActionPreference = 'Continue'
    $global:LASTEXITCODE = -1
    & $Program @Arguments
    if ($LASTEXITCODE -ne 0) { throw "This step failed: $Program $Arguments" }
}

function Remove-Tree([string] $Path) {
    if (-not (Test-Path -LiteralPath $Path)) { return }
    # uv makes a junction to its Python, on which deleting a whole tree fails.
    Get-ChildItem -LiteralPath $Path -Directory | Where-Object LinkType | ForEach-Object { [IO.Directory]::Delete($_.FullName) }
    # With the prefix, paths may be longer than 260 characters, as some of torch's are.
    [IO.Directory]::Delete(($Path -replace '^(?=[a-z]:)', '\\?\'), $true)
}

function Assert-FolderIsFree {
    $holdsFiles = (Test-Path -LiteralPath $Folder) -and (Get-ChildItem -LiteralPath $Folder -Force)
    if ($holdsFiles -and -not (Test-Path -LiteralPath $Uninstaller)) {
        throw "$Folder holds files that this script did not put there; choose another with -Folder."
    }
    $inside = [WildcardPattern]::Escape($Folder) + '[\/]*'
    if (Get-Process -Name 'python*' | Where-Object { $_.Path -like $inside }) {
        throw 'Overflight is running; close it and try again.'
    }
}

function Get-Uv {
    $tools, $archive = (Join-Path $Folder 'uv'), (Join-Path $Folder 'uv.zip')
    Remove-Tree $tools
    $client = New-Object Net.WebClient
    $client.DownloadFile($UvAddress, $archive)
    Add-Type -AssemblyName System.IO.Compression.FileSystem
    [IO.Compression.ZipFile]::ExtractToDirectory($archive, $tools)
    Remove-Item -LiteralPath $archive
    Join-Path $tools 'uv.exe'
}

function Install-Environment([string] $Environment, [string] $Requirement) {
    $uv, $pythons = (Get-Uv), (Join-Path $Folder 'python')
    $python = Join-Path $Environment 'Scripts\python.exe'
    # The system's certificates include those of a company's proxy.
    $manner = '--no-cache', '--system-certs'
    Invoke-Program $uv ('python', 'install', $PythonBuild, '--install-dir', $pythons, '--no-bin', '--no-registry' + $manner)
    $base = Get-ChildItem -LiteralPath $pythons | Where-Object Name -Match '^cpython-\d+\.\d+\.\d+' |
        Sort-Object CreationTime | Select-Object -Last 1
    # Python's own venv module is used for its pythonw.exe, which opens no console.
    Invoke-Program (Join-Path $base.FullName 'python.exe') ('-I', '-m', 'venv', '--without-pip', $Environment)
    Invoke-Program $uv ('pip', 'install', '--python', $python, '--compile-bytecode', $Requirement + $manner)
    Invoke-Program $python ('-I', '-m', 'overflight', 'doctor')
    $drawIcon = 'import sys, PySide6; from PySide6.QtGui import QIcon, QGuiApplication; from overflight.resources import FOLDER; ' +
        "QGuiApplication.addLibraryPath(PySide6.__path__[0] + '/plugins'); " +
        "app = QGuiApplication([]); sys.exit(not QIcon(str(FOLDER / 'icon.svg')).pixmap(256).save(sys.argv[1]))"
    Invoke-Program $python ('-I', '-c', $drawIcon, $Icon)
}

function Add-Shortcut([string] $Name, [string] $Program, [string] $Arguments) {
    $shortcut = (New-Object -ComObject WScript.Shell).CreateShortcut((Join-Path $Menu "$Name.lnk"))
    $shortcut.TargetPath = $Program
    $shortcut.Arguments = $Arguments
    $shortcut.IconLocation = "$Icon,0"
    $shortcut.WorkingDirectory = $env:USERPROFILE
    $shortcut.Save()
}

# -I makes Python ignore PYTHONHOME and PYTHONPATH, which QGIS's shell points at its own.
function Publish-Environment([string] $Environment) {
    $bin, $name = (Join-Path $Folder 'bin'), (Split-Path -Leaf $Environment)
    $bin, $Menu | ForEach-Object { $null = [IO.Directory]::CreateDirectory($_) }
    # A relative path needs no characters that cmd's code page may lack.
    $command = "@`"%~dp0..\$name\Scripts\python.exe`" -I -m overflight %*"
    Set-Content -LiteralPath (Join-Path $bin 'overflight.cmd') -Value $command -Encoding Ascii
    Add-Shortcut 'Overflight' (Join-Path $Environment 'Scripts\pythonw.exe') '-I -m overflight'
    Add-Shortcut 'Overflight command prompt' (Join-Path $System 'cmd.exe') "/k set `"PATH=$bin;%PATH%`""

    $powershell = Join-Path $System 'WindowsPowerShell\v1.0\powershell.exe'
    $installed = Get-ChildItem -LiteralPath (Join-Path $Environment 'Lib\site-packages') -Filter 'overflight-*.dist-info'
    $facts = @{
        DisplayName     = 'Overflight'
        DisplayVersion  = $installed.Name -replace '^overflight-|\.dist-info$'
        DisplayIcon     = $Icon
        InstallLocation = $Folder
        UninstallString = "`"$powershell`" -NoProfile -ExecutionPolicy Bypass -File `"$Uninstaller`" -Uninstall -Folder `"$Folder`""
    }
    $null = New-Item -Path $AppsEntry -Force
    foreach ($key in $facts.Keys) { Set-ItemProperty -Path $AppsEntry -Name $key -Value $facts[$key] }
}

function Install-Overflight {
    $given = if ($Source) { $Source } else { Join-Path $PSScriptRoot '..\..' }
    $path = $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($given).TrimEnd('\')
    $needed = if ($path -like '*.whl') { $path } else { Join-Path $path 'pyproject.toml' }
    if (-not (Test-Path -LiteralPath $needed)) { throw "$path is not a checkout or a wheel; name one with -Source." }
    if (-not (Test-Path -LiteralPath (Join-Path $System 'msvcp140.dll'))) {
        Write-Warning "Microsoft's Visual C++ Redistributable is missing, and torch and onnxruntime need it."
    }
    $cuda = $Gpu -eq 'yes' -or ($Gpu -eq 'auto' -and (Test-Path -LiteralPath (Join-Path $System 'nvcuda.dll')))
    $extras = if ($cuda) { '[dask,gpu]' } else { '[dask]' }

    $null = [IO.Directory]::CreateDirectory($Folder)
    if ($PSCommandPath -ne $Uninstaller) { [IO.File]::WriteAllBytes($Uninstaller, [IO.File]::ReadAllBytes($PSCommandPath)) }
    $earlier = @(Get-ChildItem -LiteralPath $Folder -Filter 'env-*')
    $environment = Join-Path $Folder ('env-' + [Guid]::NewGuid().ToString('N').Substring(0, 6))
    $foreign = @(Get-ChildItem Env: | Where-Object Name -Match '^(PYTHON|QT_)')
    try {
        $foreign | ForEach-Object { Remove-Item -LiteralPath "Env:$($_.Name)" }
        Install-Environment $environment "$path$extras"
    }
    catch {
        Remove-Tree $environment
        throw
    }
    finally {
        $foreign | ForEach-Object { Set-Item -LiteralPath "Env:$($_.Name)" $_.Value }
    }
    Publish-Environment $environment
    $earlier | ForEach-Object { Remove-Tree $_.FullName }
    'Overflight is in the Start menu.'
}

function Uninstall-Overflight {
    if (-not (Test-Path -LiteralPath $Uninstaller)) { throw "Overflight is not installed in $Folder; name its place with -Folder." }
    # A process's current folder cannot be deleted.
    [Environment]::CurrentDirectory = $env:USERPROFILE
    # If a file is locked, the uninstaller must still be there for another try.
    Get-ChildItem -LiteralPath $Folder -Directory | ForEach-Object { Remove-Tree $_.FullName }
    Remove-Tree $Folder
    Remove-Tree $Menu
    if (Test-Path -Path $AppsEntry) { Remove-Item -Path $AppsEntry }
    "Overflight is removed. Your settings and unnamed projects are still in $(Join-Path $env:LOCALAPPDATA 'overflight')."
}

try {
    Assert-FolderIsFree
    if ($Uninstall) { Uninstall-Overflight } else { Install-Overflight }
}
catch {
    [Console]::Error.WriteLine("Error: $($_.Exception.Message)")
    exit 1
}
