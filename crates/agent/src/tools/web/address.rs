//! Tells addresses on the public internet from those of this machine and its network.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::{Host, Url};

/// Whether the URL is private by its own text, before any lookup.
pub(super) fn is_private_host(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => is_private_v4(address),
        Some(Host::Ipv6(address)) => is_private_v6(address),
        Some(Host::Domain(name)) => match name.trim_end_matches('.').rsplit_once('.') {
            Some((_, last)) => ["localhost", "local", "localdomain", "internal", "lan", "arpa"].contains(&last),
            None => true,
        },
        None => true,
    }
}

pub(super) fn is_private(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_private_v4(address),
        IpAddr::V6(address) => is_private_v6(address),
    }
}

fn is_private_v4(address: Ipv4Addr) -> bool {
    // "This network", carrier-grade NAT, protocol assignments, benchmarking, and multicast with all above it.
    let is_special =
        matches!(address.octets(), [0 | 224.., ..] | [100, 64..128, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]);
    is_special || address.is_private() || address.is_loopback() || address.is_link_local()
}

fn is_private_v6(address: Ipv6Addr) -> bool {
    let inner = |high: u16, low: u16| Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low));
    match address.segments() {
        // Mapped, NAT64 and 6to4 addresses stand for an IPv4 one.
        [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            is_private_v4(inner(high, low))
        }
        [first, ..] => !(0x2000..0x4000).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Text only: nothing here is looked up or connected to.
    #[test]
    fn private_hosts_are_known_in_every_spelling() {
        let is_private = |host: &str| is_private_host(&Url::parse(&format!("http://{host}/")).unwrap());
        let private = "127.0.0.1 127.1 2130706433 0x7f.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 \
                       255.255.255.255 [::1] [::] [::ffff:10.0.0.1] [64:ff9b::a00:1] [2002:7f00:1::] [fe80::1] [fd00::1] \
                       localhost LOCALHOST. app.localhost printer.local wiki.internal intranet example.com@127.0.0.1";
        for host in private.split_whitespace() {
            assert!(is_private(host), "{host}");
        }
        for host in
            ["example.com", "localhost.example.com", "203.0.113.5", "172.32.0.1", "100.128.0.1", "[2001:db8::1]"]
        {
            assert!(!is_private(host), "{host}");
        }
    }
}
