@echo off
rem Double-click this to install or upgrade Overflight. Arguments are passed to install.ps1.
setlocal
rem PowerShell 7 leaves its own modules here, which Windows PowerShell cannot load.
set PSModulePath=
"%SystemRoot%\System32\WindowsPowerShell\v1.0\powershell.exe" -NoProfile -ExecutionPolicy Bypass -File "%~dp0install.ps1" %*
set status=%errorlevel%
if "%~1"=="" pause
exit /b %status%
