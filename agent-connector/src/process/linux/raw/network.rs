//! Sets up a new network namespace. This code runs in the keeper's child.

use std::ffi::c_int;

use super::Message;
use super::syscall::{CONTROL, Outcome, close, syscall};

pub(super) fn raise_loopback() -> Outcome {
    /// The start of an `ifreq`, padded to its whole size.
    #[repr(C)]
    struct Request {
        name: [u8; 16],
        flags: libc::c_short,
        rest: [u8; 22],
    }
    let request = Request {
        name: *b"lo\0\0\0\0\0\0\0\0\0\0\0\0\0\0",
        flags: libc::IFF_UP as libc::c_short,
        rest: [0; 22],
    };
    // SAFETY: the pointer is to a value with the layout of an `ifreq`.
    unsafe {
        let socket = syscall!(SYS_socket, libc::AF_INET, libc::SOCK_DGRAM | libc::SOCK_CLOEXEC)?;
        syscall!(SYS_ioctl, socket, libc::SIOCSIFFLAGS, &raw const request)
            .inspect(|_| close(socket))
    }
}

/// Listens on a loopback port, and sends the socket to the host. A socket stays in the namespace in
/// which it was made, so the host can accept the program's connections on it, and no relay has to
/// run inside.
pub(super) fn listen_for_host(port: u16) -> Outcome {
    let address = libc::sockaddr_in {
        sin_family: libc::AF_INET as libc::sa_family_t,
        sin_port: port.to_be(),
        sin_addr: libc::in_addr { s_addr: libc::INADDR_LOOPBACK.to_be() },
        sin_zero: [0; 8],
    };
    // SAFETY: the pointer and length describe `address`.
    let socket = unsafe {
        let socket = syscall!(
            SYS_socket,
            libc::AF_INET,
            libc::SOCK_STREAM | libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK
        )?;
        syscall!(SYS_bind, socket, &raw const address, size_of_val(&address))?;
        syscall!(SYS_listen, socket, libc::SOMAXCONN)?;
        socket
    };
    send_socket(Message::Listening(port.into()), socket).inspect(|_| close(socket))
}

fn send_socket(message: Message, socket: usize) -> Outcome {
    /// A `cmsghdr` as the kernel lays it out on 64-bit machines, with one descriptor.
    #[repr(C)]
    struct Rights {
        length: usize,
        level: c_int,
        kind: c_int,
        socket: c_int,
    }
    let length = std::mem::offset_of!(Rights, socket) + size_of::<c_int>();
    let rights =
        Rights { length, level: libc::SOL_SOCKET, kind: libc::SCM_RIGHTS, socket: socket as c_int };
    let bytes = message.encode();
    let data = [bytes.as_ptr() as usize, bytes.len()];
    // The words of a `msghdr`: no address, one buffer, one control message and no flags.
    let header =
        [0, 0, data.as_ptr() as usize, 1, (&raw const rights) as usize, size_of::<Rights>(), 0];
    // SAFETY: `header` has the kernel's layout, and points only to the values above.
    unsafe { syscall!(SYS_sendmsg, CONTROL, header.as_ptr(), libc::MSG_NOSIGNAL) }
}
