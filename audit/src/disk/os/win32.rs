//! The calls to Windows that the standard library lacks: a file's identity, and access rights.

use std::ffi::c_void;
use std::fs::File;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, HandleOrInvalid, OwnedHandle};
use std::path::Path;
use std::{io, ptr, slice};

use windows_sys::Win32::Foundation::{GENERIC_WRITE, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::{
    GetTokenInformation, SECURITY_ATTRIBUTES, TOKEN_QUERY, TOKEN_USER, TokenUser,
};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, CREATE_NEW, CreateDirectoryW, CreateFileW, FILE_ATTRIBUTE_NORMAL,
    FILE_SHARE_READ, GetFileInformationByHandle,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use crate::disk::Stat;

pub(super) fn stat_open(file: &File) -> io::Result<Stat> {
    let mut found = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the handle is open, and the pointer is to the structure that the call fills.
    check(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &raw mut found) })?;
    let join = |high, low| u64::from(high) << 32 | u64::from(low);
    Ok(Stat {
        len: join(found.nFileSizeHigh, found.nFileSizeLow),
        id: join(found.nFileIndexHigh, found.nFileIndexLow),
    })
}

/// Makes a new file that only this user and the system can read, and opens it for writing. The
/// rights are set when the file is created, because restricting them later would not affect a
/// handle that someone had already opened.
pub(crate) fn create_private_file(path: &Path) -> io::Result<File> {
    let (path, rights) = (new_name(path)?, private_rights("")?);
    // SAFETY: the path ends in NUL, `rights` outlives the call, and the result is invalid or ours.
    let handle = unsafe {
        HandleOrInvalid::from_raw_handle(CreateFileW(
            path.as_ptr(),
            GENERIC_WRITE,
            FILE_SHARE_READ,
            &attributes(&rights),
            CREATE_NEW,
            FILE_ATTRIBUTE_NORMAL,
            ptr::null_mut(),
        ))
    };
    OwnedHandle::try_from(handle).map(File::from).map_err(|_| io::Error::last_os_error())
}

/// Makes a directory that only this user and the system can use. Whatever is created in the
/// directory inherits those rights.
pub(super) fn create_private_dir(path: &Path) -> io::Result<()> {
    let (path, rights) = (new_name(path)?, private_rights("OICI")?);
    // SAFETY: the path ends in NUL, and `rights` outlives the call.
    check(unsafe { CreateDirectoryW(path.as_ptr(), &attributes(&rights)) })
}

/// Converts a path to NUL-terminated UTF-16 with the `\\?\` prefix, which lifts the limit on its
/// length. The parent of the path must exist.
fn new_name(path: &Path) -> io::Result<Vec<u16>> {
    let (parent, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::NotFound)?;
    let wide: Vec<_> = parent.canonicalize()?.join(name).as_os_str().encode_wide().collect();
    if wide.contains(&0) {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "the path contains a NUL"));
    }
    Ok([wide, vec![0]].concat())
}

/// A security descriptor that inherits nothing, and gives full access to this user and the system.
fn private_rights(inheritance: &str) -> io::Result<Local> {
    let text = format!("D:P(A;{inheritance};FA;;;{})(A;{inheritance};FA;;;SY)\0", this_user()?);
    let text: Vec<_> = text.encode_utf16().collect();
    let mut descriptor = Local(ptr::null_mut());
    // SAFETY: the text ends in NUL, and the size need not be asked for.
    check(unsafe {
        ConvertStringSecurityDescriptorToSecurityDescriptorW(
            text.as_ptr(),
            SDDL_REVISION_1,
            &raw mut descriptor.0,
            ptr::null_mut(),
        )
    })?;
    Ok(descriptor)
}

fn attributes(descriptor: &Local) -> SECURITY_ATTRIBUTES {
    SECURITY_ATTRIBUTES {
        nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
        lpSecurityDescriptor: descriptor.0,
        bInheritHandle: 0,
    }
}

/// The security identifier of this process's user. Rights are given to this identifier and not to
/// the file's owner, because the files of an elevated process are owned by the Administrators
/// group.
fn this_user() -> io::Result<String> {
    // The buffer has room for `TOKEN_USER` and the longest identifier, and is aligned for the
    // pointer in that structure.
    let (mut buffer, mut used) = ([0_usize; 32], 0);
    let size = size_of_val(&buffer) as u32;
    let place = buffer.as_mut_ptr();
    let (mut token, mut text) = (ptr::null_mut(), Local(ptr::null_mut()));
    // SAFETY: each result is used only after its call has succeeded. The token is ours to close,
    // `place` has `size` bytes, and the identifier in it is converted to text that ends in NUL.
    unsafe {
        check(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &raw mut token))?;
        let _closer = OwnedHandle::from_raw_handle(token);
        check(GetTokenInformation(token, TokenUser, place.cast(), size, &raw mut used))?;
        let user = (*place.cast::<TOKEN_USER>()).User.Sid;
        check(ConvertSidToStringSidW(user, (&raw mut text.0).cast()))?;
        Ok(text.read_text())
    }
}

/// Memory that a Windows call allocated, and that must be freed with `LocalFree`.
struct Local(*mut c_void);

impl Local {
    /// # Safety
    ///
    /// The memory must hold UTF-16 that ends in NUL.
    unsafe fn read_text(&self) -> String {
        let start = self.0.cast::<u16>();
        // SAFETY: nothing is read past the NUL.
        unsafe {
            let len = (0..usize::MAX).take_while(|at| *start.add(*at) != 0).count();
            String::from_utf16_lossy(slice::from_raw_parts(start, len))
        }
    }
}

impl Drop for Local {
    fn drop(&mut self) {
        // SAFETY: the pointer is null, or Windows allocated it for `LocalFree` to free.
        unsafe { LocalFree(self.0) };
    }
}

fn check(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use windows_sys::Win32::Security::Authorization::ConvertSecurityDescriptorToStringSecurityDescriptorW;
    use windows_sys::Win32::Security::{DACL_SECURITY_INFORMATION, GetFileSecurityW};

    use super::*;
    use crate::{Log, SignerKey};

    /// Whether anyone but this user and the system has a right to the file.
    fn is_shared(path: &Path) -> bool {
        let (path, what) = (new_name(path).unwrap(), DACL_SECURITY_INFORMATION);
        let (mut buffer, mut used, mut text) = ([0_usize; 512], 0, Local(ptr::null_mut()));
        let (size, place) = (size_of_val(&buffer) as u32, buffer.as_mut_ptr().cast());
        // SAFETY: `place` has `size` bytes, and each result is used only if its call succeeded.
        let list = unsafe {
            check(GetFileSecurityW(path.as_ptr(), what, place, size, &raw mut used)).unwrap();
            check(ConvertSecurityDescriptorToStringSecurityDescriptorW(
                place,
                SDDL_REVISION_1,
                what,
                (&raw mut text.0).cast(),
                ptr::null_mut(),
            ))
            .unwrap();
            text.read_text()
        };
        // Windows writes the identifier of the built-in administrator as `LA`.
        let ours = ["SY", "LA", &this_user().unwrap()].map(|who| format!(";{who})"));
        list.split('(').skip(1).any(|entry| !ours.iter().any(|who| entry.ends_with(who)))
    }

    #[test]
    fn keys_and_new_logs_are_private() {
        let dir = tempfile::tempdir().unwrap();
        let [key, log, shared] = ["key", "log", "shared"].map(|name| dir.path().join(name));
        SignerKey::generate("a").unwrap().save(&key).unwrap();
        Log::open(&log).unwrap();
        Log::builder().group_readable(true).open(&shared).unwrap();
        assert_eq!([&key, &log, &shared].map(|path| is_shared(path)), [false, false, true]);
    }
}
