//! Only the bytes that an edit names change.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use benchmate_project::{Error, MAX_FILE_BYTES};

use crate::fixture::{Fixture, text, type_over};

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

#[test]
fn every_way_of_changing_a_file_keeps_its_bytes() {
    let forms: [fn(&str) -> Vec<u8>; 10] = [
        |n| format!("n={n}\r\nm=0\nk=0\r\n").into(),
        |n| format!("n={n}\nm=0").into(),
        |n| format!("n={n}\rm=0\r").into(),
        |n| format!("\u{feff}n={n}\r\nm=é").into(),
        |n| [b"n=", n.as_bytes(), b"\n# Acme\x99\n"].concat(),
        |n| [b"\xef\xbb\xbfn=", n.as_bytes(), b"\n# Acme\x99\n"].concat(),
        |n| [b"n=", n.as_bytes(), b"\n# \x82\xb1\x82\xf1\x82\xc9\x82\xbf\x82\xcd\x90\xa2\x8a\x45\n"].concat(),
        |n| [b"n=", n.as_bytes(), b"\n# caf\xc3\xa9 \xff\x81\n"].concat(),
        |n| utf16(&format!("\u{feff}n={n}\r\n😀\r\n"), u16::to_le_bytes),
        |n| utf16(&format!("\u{feff}n={n}\n😀"), u16::to_be_bytes),
    ];
    for form in forms {
        let mut fixture = Fixture::new(&[]);
        fixture.put("f", form("1"));
        fs::set_permissions(fixture.path("f"), Permissions::from_mode(0o751)).unwrap();
        let check = |fixture: &Fixture, n| {
            assert_eq!(fixture.bytes("f"), form(n));
            assert_eq!(fixture.path("f").metadata().unwrap().mode() & 0o777, 0o751);
        };
        let checkpoint = fixture.project.checkpoint();
        fixture.edit("f", "n=1", "n=2");
        check(&fixture, "2");
        fixture = fixture.restart();
        fixture.reject_all();
        check(&fixture, "1");
        let as_a_model_writes =
            fixture.read("f").replace("n=1", "n=3").lines().collect::<Vec<_>>().join("\n").replace('\r', "\n");
        fixture.write("f", &format!("{}\n", as_a_model_writes.trim_end_matches('\n')));
        check(&fixture, "3");
        fixture.run("rm f");
        fixture.rewind(checkpoint);
        check(&fixture, "1");
        let document = fixture.document("f");
        type_over(&document, "n=1", "n=4");
        document.save().unwrap();
        check(&fixture, "4");
    }
}

#[test]
fn a_legacy_file_comes_back_exactly_even_if_the_edit_made_it_look_like_another_encoding() {
    let rests: [&[u8]; 3] = [b"", b"caf\xc3\xa9\n", b"\xb3\xf3d\xbc \xbf\xf3\xb3ta\n"];
    for (rest, restart, rewind) in rests.into_iter().flat_map(|rest| [0, 1, 2, 3].map(|n| (rest, n % 2 == 1, n > 1))) {
        let mut fixture = Fixture::new(&[]);
        let original = [b"\xe9t\xe9 \xe0 la for\xeat, d\xe9j\xe0 tr\xe8s \xe2g\xe9, o\xf9 \xe7a\n", rest].concat();
        fixture.put("f", &original);
        let checkpoint = fixture.project.checkpoint();
        fixture.edit("f", fixture.read("f").lines().next().unwrap(), "plain");
        assert_eq!(fixture.bytes("f"), [b"plain\n", rest].concat());
        if rewind {
            fixture.accept_all();
        }
        if restart {
            fixture = fixture.restart();
        }
        if rewind {
            fixture.rewind(checkpoint);
        } else {
            fixture.reject_all();
        }
        assert_eq!((fixture.bytes("f"), fixture.queue()), (original, vec![]), "restart {restart}, rewind {rewind}");
    }
}

#[test]
fn a_stray_byte_in_utf8_survives_any_edit_and_the_way_back() {
    let original = b"caf\xc3\xa9\n\nAcme\x99\n\n\xc3-\xa9\n";
    let edits: [(&str, &str, &[u8]); 3] = [
        ("Acme", "Acmé😀", b"caf\xc3\xa9\n\nAcm\xc3\xa9\xf0\x9f\x98\x80\x99\n\n\xc3-\xa9\n"),
        // Nothing is left to show that the file is UTF-8.
        ("café", "tea", b"tea\n\nAcme\x99\n\n\xc3-\xa9\n"),
        // Two stray bytes become a character.
        ("-", "", b"caf\xc3\xa9\n\nAcme\x99\n\n\xc3\xa9\n"),
    ];
    for ((old, new, expected), way) in edits.into_iter().flat_map(|edit| [0, 1, 2, 3].map(|way| (edit, way))) {
        let (restart, rewind) = (way % 2 == 1, way > 1);
        let mut fixture = Fixture::new(&[]);
        fixture.put("f", original);
        let checkpoint = fixture.project.checkpoint();
        fixture.edit("f", old, new);
        if rewind {
            fixture.accept_all();
        }
        if restart {
            fixture = fixture.restart();
        }
        assert_eq!(fixture.bytes("f"), expected);
        if rewind {
            fixture.rewind(checkpoint);
        } else {
            assert_eq!(fixture.queue(), ["f +1 -1"]);
            fixture.reject_all();
        }
        assert_eq!((fixture.bytes("f"), fixture.queue()), (original.to_vec(), vec![]), "{old}, way {way}");
    }
}

#[test]
fn a_command_changes_one_line_of_a_file_with_a_stray_byte() {
    for script in ["LC_ALL=C sed 's/caf../tea/' f > g; mv g f", "LC_ALL=C sed 's/Acme./Acme/' f > g; mv g f"] {
        let fixture = Fixture::new(&[]);
        let original = b"caf\xc3\xa9\n\nAcme\x99\n";
        fixture.put("f", original);
        fixture.run(script);
        assert_eq!(fixture.queue(), ["f +1 -1"], "{script}");
        fixture.reject_all();
        assert_eq!(fixture.bytes("f"), original);
    }
}

#[test]
fn extended_attributes_stay() {
    let fixture = Fixture::new(&[("f", "a\n")]);
    if let Err(error) = rustix::fs::setxattr(fixture.path("f"), "user.tag", b"red", rustix::fs::XattrFlags::empty()) {
        return eprintln!("skipped: this file system has no extended attributes: {error}");
    }
    fixture.edit("f", "a", "b");
    let mut value = [0; 3];
    rustix::fs::getxattr(fixture.path("f"), "user.tag", &mut value[..]).unwrap();
    assert_eq!(&value, b"red");
}

#[test]
fn text_that_the_encoding_cannot_hold_is_refused() {
    let fixture = Fixture::new(&[]);
    fixture.put("f", b"n=1\n# Acme\x99\n");
    assert!(fixture.try_edit("f", "n=1", "n=😀").unwrap_err().contains("can't hold '😀'"));
    let document = fixture.document("f");
    type_over(&document, "1", "😀");
    assert!(matches!(document.save(), Err(Error::Unencodable { .. })));
    assert!(document.snapshot().dirty);
    assert_eq!(fixture.bytes("f"), b"n=1\n# Acme\x99\n");
}

#[test]
fn links_stay_links() {
    let fixture = Fixture::new(&[("real", "a long first version\n")]);
    fixture.sh("ln -s real soft; ln real hard; ln -s later dangling");
    fixture.edit("soft", "a long first version", "b");
    fixture.write("dangling", "c\n");
    assert_eq!((fixture.disk("hard"), fixture.disk("later")), ("b\n".into(), "c\n".into()));
    assert_eq!(fixture.queue(), ["later +1 -0", "real +1 -1"]);
    fixture.reject_all();
    assert_eq!(fixture.disk("hard"), "a long first version\n");
    assert!(fixture.path("soft").is_symlink() && fixture.path("dangling").is_symlink());
    assert_eq!(fixture.path("real").metadata().unwrap().nlink(), 2);
}

#[test]
fn a_read_only_file_is_left_whole_and_the_document_as_it_was() {
    let fixture = Fixture::new(&[("f", "a\n")]);
    let document = fixture.document("f");
    let change = fixture.try_edit("f", "a", "b").unwrap();
    fixture.sh("chmod 444 f");
    assert!(fixture.try_edit("f", "a", "b").unwrap_err().contains("read-only"));
    assert!(matches!(fixture.project.apply(&change), Err(Error::ReadOnly(_))));
    assert_eq!((text(&document), fixture.disk("f")), ("a\n".into(), "a\n".into()));
    assert!(fixture.queue().is_empty() && !document.snapshot().dirty);
    drop(document);
    assert!(fixture.restart().queue().is_empty());
}

#[test]
fn nothing_is_written_if_the_old_text_cannot_be_kept() {
    let fixture = Fixture::new(&[("f", "a\n")]);
    fs::write(fixture.project.state_dir(), "not a folder").unwrap();
    assert!(fixture.project.apply(&fixture.try_edit("f", "a", "b").unwrap()).is_err());
    assert_eq!((fixture.disk("f"), fixture.read("f")), ("a\n".into(), "a\n".into()));
    let document = fixture.document("f");
    type_over(&document, "a", "mine");
    document.save().unwrap();
    assert_eq!(fixture.disk("f"), "mine\n");
}

#[test]
fn what_is_not_text_gets_a_notice() {
    let fixture = Fixture::new(&[("binary", "a\0b"), ("folder/f", "")]);
    fixture.put("half-utf16", b"\xff\xfea\0b");
    fixture.sh("mkfifo pipe");
    fs::File::create(fixture.path("huge")).unwrap().set_len(MAX_FILE_BYTES + 1).unwrap();
    for (name, words) in [
        ("binary", "binary"),
        ("half-utf16", "binary"),
        ("folder", "folder"),
        ("pipe", "pipe"),
        ("huge", "limit is 512 MiB"),
    ] {
        let error = fixture.project.open_document(name.as_ref()).unwrap_err().to_string();
        assert!(error.rsplit('/').next().unwrap().trim_start_matches(name).contains(words), "{error}");
        assert_eq!(benchmate_project::preview(&fixture.path(name)), None);
    }
}

#[test]
fn a_reject_does_not_write_through_a_folder_that_became_a_link() {
    let fixture = Fixture::new(&[("src/f", "a\n")]);
    fixture.run("mkdir ../elsewhere; rm -r src; ln -s ../elsewhere src");
    let only_the_file =
        benchmate_project::Target::all(fixture.project.queue().iter().filter(|it| it.path == fixture.path("src/f")));
    assert!(fixture.project.decide(&only_the_file, &crate::fixture::REJECT).is_err());
    assert!(!fixture.exists("../elsewhere/f"));
    fixture.reject_all();
    assert!(!fixture.path("src").is_symlink());
    assert_eq!(fixture.disk("src/f"), "a\n");
}
