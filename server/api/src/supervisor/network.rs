//! Decides on the system calls by which a hidden game could reach a network or another process's socket.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::Path;

use seccompiler::{BackendError, SeccompCmpOp};
use theatre_storage::attempts::{Action, DISCARDING_ADDRESS, Kind, UNREACHABLE_HOST};

use super::caller::SystemCall;
use super::files::may_write;
use super::kernel::{Decision, Filter};
use super::policy::{Policy, rule};

/// Parts of the names of the sockets through which a window draws and plays sound.
const DISPLAY_SOCKETS: [&str; 5] = [".X11-unix/", "wayland-", "/pulse", "pipewire-", "nvidia"];
/// System libraries try these sockets by themselves. Such attempts are refused without being reported.
const SYSTEM_SOCKETS: [&str; 6] = ["/bus", "dbus", "nscd", "/systemd/", "at-spi", "speech"];
const DISPLAY_PORTS: std::ops::Range<u16> = 6000..6100;
const NAME_SERVER_PORT: u16 = 53;

enum Address {
    /// The call names no address, or one inside the kernel.
    None,
    Internet(SocketAddr),
    Unix(String),
    Unknown,
}

pub(super) fn filter() -> Result<Filter, BackendError> {
    let always = [libc::SYS_connect, libc::SYS_bind, libc::SYS_sendmsg, libc::SYS_sendmmsg];
    let with_address = (libc::SYS_sendto, vec![rule(4, SeccompCmpOp::Ne, 0)?]);
    Ok(always.map(|number| (number, Vec::new())).into_iter().chain([with_address]).collect())
}

/// `None` if the call is not about a socket.
pub(super) fn decide(policy: &mut Policy, call: &SystemCall) -> Option<Decision> {
    let [_, first, length, _, target, target_length] = call.arguments;
    let of_message = |header: u64| match call.pointer(header).zip(call.pointer(header + 8)) {
        Some((name, length)) => address(call, name, length),
        None => Address::Unknown,
    };
    let destination = match call.number {
        libc::SYS_bind => return Some(bind(policy, call, address(call, first, length))),
        libc::SYS_connect => address(call, first, length),
        libc::SYS_sendto => address(call, target, target_length),
        libc::SYS_sendmsg => of_message(first),
        libc::SYS_sendmmsg => {
            let headers = (0..length.min(1024)).map(|index| first + index * size_of::<libc::mmsghdr>() as u64);
            headers.map(of_message).find(|it| !matches!(it, Address::None)).unwrap_or(Address::None)
        }
        _ => return None,
    };
    let is_among = |parts: &[&str], name: &str| parts.iter().any(|part| name.contains(part));
    Some(match destination {
        Address::None => Decision::Continue,
        Address::Internet(to)
            if policy.has_window && DISPLAY_PORTS.contains(&to.port()) && policy.started().is_none() =>
        {
            Decision::Continue
        }
        // The game's guard redirects connections to the placeholder addresses matched below, and has already logged
        // the address that the game meant.
        Address::Internet(to) if to.ip().to_string() == UNREACHABLE_HOST && call.number == libc::SYS_connect => {
            Decision::Fail(libc::ENETUNREACH)
        }
        Address::Internet(to) if to == DISCARDING_ADDRESS => Decision::Fail(libc::ENETUNREACH),
        Address::Internet(to) if to.port() == NAME_SERVER_PORT => {
            policy.block(Kind::Network, "a name lookup".into(), libc::ENETUNREACH)
        }
        Address::Internet(to) => policy.block(Kind::Network, to.to_string(), libc::ENETUNREACH),
        Address::Unix(name) if is_among(&DISPLAY_SOCKETS, &name) && policy.has_window => Decision::Continue,
        Address::Unix(name) if is_among(&SYSTEM_SOCKETS, &name) => Decision::Fail(libc::ECONNREFUSED),
        Address::Unix(name) => policy.block(Kind::Network, name, libc::ECONNREFUSED),
        Address::Unknown => policy.block(Kind::Network, "an unknown address".into(), libc::ENETUNREACH),
    })
}

/// A game may host a server while it is offline, so the server is moved to a free port on the loopback address, which
/// no other process knows. Theatre's own link already asks for a free loopback port.
fn bind(policy: &mut Policy, call: &SystemCall, address: Address) -> Decision {
    let wanted = match address {
        Address::Internet(wanted) if wanted.port() != 0 || !wanted.ip().is_loopback() => wanted,
        Address::Unix(name) if name.starts_with('/') && !may_write(policy, Path::new(&name)) => {
            return policy.block(Kind::File, name, libc::EACCES);
        }
        _ => return Decision::Continue,
    };
    let at = call.arguments[1];
    let is_ipv4 = call.bytes(at, 2).is_some_and(|family| family == (libc::AF_INET as u16).to_ne_bytes());
    let host = match is_ipv4 {
        true => call.overwrite(at + 4, &Ipv4Addr::LOCALHOST.octets()),
        false if wanted.ip() == IpAddr::from(std::net::Ipv6Addr::LOCALHOST) => Some(()),
        false => call.overwrite(at + 8, &Ipv4Addr::LOCALHOST.to_ipv6_mapped().octets()),
    };
    if host.and(call.overwrite(at + 2, &[0, 0])).is_none() {
        return policy.block(Kind::Network, format!("a server on port {}", wanted.port()), libc::EACCES);
    }
    if wanted.port() != 0 {
        policy.note(Kind::Network, format!("a server on port {}", wanted.port()), Action::Redirected);
    }
    Decision::Continue
}

fn address(call: &SystemCall, pointer: u64, length: u64) -> Address {
    if pointer == 0 {
        return Address::None;
    }
    let bytes = call.bytes(pointer, (length as u32 as usize).min(size_of::<libc::sockaddr_storage>()));
    bytes.as_deref().and_then(parse).unwrap_or(Address::Unknown)
}

fn parse(bytes: &[u8]) -> Option<Address> {
    let (family, rest) = bytes.split_first_chunk()?;
    let internet = |host: IpAddr| Some(SocketAddr::new(host.to_canonical(), u16::from_be_bytes(*rest.first_chunk()?)));
    Some(match i32::from(u16::from_ne_bytes(*family)) {
        libc::AF_NETLINK => Address::None,
        libc::AF_UNSPEC if rest.iter().all(|byte| *byte == 0) => Address::None,
        libc::AF_INET => Address::Internet(internet(IpAddr::from(*rest.get(2..)?.first_chunk::<4>()?))?),
        libc::AF_INET6 => Address::Internet(internet(IpAddr::from(*rest.get(6..)?.first_chunk::<16>()?))?),
        libc::AF_UNIX => {
            // A name that starts with a zero is in the abstract namespace, which is written with an `@`.
            let name =
                String::from_utf8_lossy(rest.split(|byte| *byte == 0).find(|part| !part.is_empty()).unwrap_or(&[]));
            Address::Unix(if rest.first() == Some(&0) { format!("@{name}") } else { name.into() })
        }
        _ => return None,
    })
}
