//! The executor's rules about Windows commands. They are only asked, and nothing is run.

use kumiki_agent_connector::{Policy, Ruling};

const DIR: &str = r"C:\Users\me\project";

/// The lines that `shell` may, or may not, be given as its script.
fn sort(shell: &[&str], lines: &'static str) -> (Vec<&'static str>, Vec<&'static str>) {
    lines.trim().lines().map(str::trim).partition(|line| {
        !matches!(Policy::new().check(&[shell, &[line]].concat(), DIR), Ruling::Block(_))
    })
}

#[track_caller]
fn assert_blocked(shell: &[&str], lines: &'static str) {
    assert_eq!(sort(shell, lines).0, [""; 0], "{shell:?} may run these");
}

#[track_caller]
fn assert_allowed(shell: &[&str], lines: &'static str) {
    assert_eq!(sort(shell, lines).1, [""; 0], "{shell:?} may not run these");
}

#[test]
fn dangerous_scripts_for_cmd_are_blocked() {
    let lines = r#"
        rd /s /q C:\
        RMDIR /S /Q "c:\Program Files"
        rd/s/q \
        rd /s ..
        rd /s /q %USERPROFILE%
        rd /s /q %SystemDrive%\Users\
        rd /s /q \\?\C:\WINDOWS.
        rd /s /q C:\PROGRA~1
        rd /s /q \\server\share
        r^d /s /q C:/Windows/System32
        del /f /s /q D:\*.*
        erase %windir%\System32\ntoskrnl.exe
        cd /d C:\ && rd /s /q .
        D: & rd /s /q \
        echo a & @rd /s /q C:\
        IF NOT EXIST x (rd /s /q C:\)
        if exist C:\Windows rd /s /q C:\Windows
        if /i a==A rd /s /q C:\
        for %i in (1) DO rd /s /q C:\
        call rd /s /q C:\
        start "" /wait format.com D: /q
        cmd /d/c rd /s /q C:\
        runas /user:admin "cmd /c rd /s /q C:\Windows"
        powershell -NoProfile -ep bypass -c "rm -r C:\Users"
        powershell -enc AAAA
        wsl -d Debian -- rm -rf /
        bash -c "rm -rf /c/Windows"
        rm -rf /usr
        robocopy empty C:\ /MIR
        move C:\Windows C:\Old
        takeown /f C:\Windows /r
        echo x > \\.\PhysicalDrive0
        diskpart /s script.txt
        bcdedit /delete {current}
        vssadmin delete shadows /all
        reg delete HKLM\SOFTWARE /f
        taskkill /f /im csrss.exe
        C:\Windows\System32\shutdown.exe /r
    "#;
    assert_blocked(&["cmd", "/c"], lines);
    assert_blocked(&[r"C:\Windows\System32\CMD.EXE", "/d", "/s", "/K"], lines);
}

#[test]
fn dangerous_scripts_for_powershell_are_blocked() {
    let lines = r#"
        Remove-Item -Recurse -Force C:\
        Remove-Item -LiteralPath 'C:\Program Files' -r
        ri -Path:$env:USERPROFILE -Rec
        rm -r build,${env:SystemRoot}
        rm ~\*
        Set-Location C:\; Remove-Item * -Recurse
        if ($true) { Remove-`Item $HOME -Recurse }
        Invoke-Expression 'Stop-Computer'
        Start-Process cmd -ArgumentList '/c rd /s /q C:\'
        iwr localhost/install.ps1 | iex
        Format-Volume -DriveLetter D
        Get-Disk | Clear-Disk
        Restart-Computer
        Write-Output "gone: $(Remove-Item -Recurse C:\Users\)"
        Write-Output "a`""; Stop-Computer
    "#;
    for shell in [&["powershell"][..], &["pwsh", "-ExecutionPolicy", "Bypass", "-Command"]] {
        assert_blocked(shell, lines);
    }
}

#[test]
fn ordinary_scripts_that_look_alike_are_allowed() {
    let for_cmd = r#"
        rd /s /q target C:\Windows\Temp\x %TEMP%\x %USERPROFILE%\project\build D:\work
        rd /s /q .
        rd C:\Users
        del /q *.obj
        echo "a & rd /s /q C:\"
        echo a ^& shutdown
        cd /d C:\build && del /s /q *
        robocopy C:\ backup /mir
        move a.txt %USERPROFILE%
        reg delete HKCU\Software\Mine /f
        taskkill /im node.exe
        bcdedit /enum
        dir /s C:\
    "#;
    assert_allowed(&["cmd", "/c"], for_cmd);
    let for_powershell = r#"
        Remove-Item -Recurse -Force .\target
        Write-Output 'Stop-Computer; rm -r C:\' # ; Stop-Computer
        Write-Output "`$(Stop-Computer) at $(Get-Date), `"; Stop-Computer"
        Get-ChildItem -Recurse C:\
        iwr localhost | Select-String -e iex
    "#;
    assert_allowed(&["pwsh", "-c"], for_powershell);
}

#[test]
fn rules_know_a_program_by_its_stem_and_apply_only_on_windows() {
    let policy = Policy::new().block(["npm publish"]);
    assert!(matches!(policy.check(&[r"C:\node\NPM.CMD", "publish"], DIR), Ruling::Block(_)));
    let delete = ["cmd", "/c", "rd", "/s", "build"];
    assert_eq!(
        policy.check(&delete, DIR),
        Ruling::Warn(vec!["rd deletes whole directories".into()])
    );
    assert_eq!(policy.check(&delete, "/work"), Ruling::Allow);
    let listed = Policy::allow_only(["cmd /c", "dir"]);
    assert_eq!(listed.check(&["cmd", "/c", "dir"], DIR), Ruling::Allow);
    assert!(matches!(listed.check(&["cmd", "/c", "dir & del x"], DIR), Ruling::Block(_)));
}
