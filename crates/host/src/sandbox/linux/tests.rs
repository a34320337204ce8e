//! The sandbox against the real kernel, with namespaces and without, on scratch files and the test's own sockets.

use std::fs;
use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::path::PathBuf;

use benchmate_needs::needs;

use super::*;
use crate::sandbox::{Repository, Rights};

struct Fixture {
    _folder: tempfile::TempDir,
    top: PathBuf,
    policy: Policy,
    kernel: Kernel,
}

impl Fixture {
    fn succeeds(&self, script: &str) -> bool {
        let mut command = confined(Path::new("bash"), &self.policy, self.kernel).unwrap();
        command.args(["-c", script]).current_dir(&self.policy.folder).output().unwrap().status.success()
    }
}

/// One for each way in which this machine can enforce a policy. The project lies inside the hidden workspace.
fn fixtures() -> Vec<Fixture> {
    let with_namespaces = Namespaces::shared().inspect_err(|error| eprintln!("mounts are not tested: {error}"));
    let fixture = |namespaces| {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let project = top.join("workspace/projects/app");
        fs::create_dir_all(project.join(".git/hooks")).unwrap();
        for file in [top.join("outside"), top.join("workspace/keys"), project.join(".env"), project.join(".git/config")]
        {
            fs::write(file, "before").unwrap();
        }
        let mut policy = Policy::new(&project, false);
        policy.set(top.join("workspace"), Rights::Hidden);
        policy.allow_project(&project);
        Repository::at(&project).unwrap().guard(&mut policy, true);
        policy.guard(project.join(".env"), Rights::Hidden);
        Fixture { _folder: folder, top, policy, kernel: Kernel { namespaces, ..Kernel::running() } }
    };
    [None].into_iter().chain(with_namespaces.map(Some)).map(fixture).collect()
}

#[needs(sandbox)]
#[test]
fn writes_stay_in_the_project() {
    for fixture in fixtures() {
        assert!(
            fixture
                .succeeds("mkdir a b && echo x > a/f && mv a/f b/f && ln b/f a/g && cat ../../../outside >/dev/null")
        );
        assert!(!fixture.succeeds("echo x > ../../../outside"));
        assert!(!fixture.succeeds("ln -s ../../../outside link && echo x > link"));
        assert!(!fixture.succeeds("rm ../../../outside"));
        assert!(!fixture.succeeds("touch ../../../new"));
        assert_eq!(fs::read_to_string(fixture.top.join("outside")).unwrap(), "before");
    }
}

#[needs(sandbox)]
#[test]
fn a_hidden_folder_stays_hidden_around_the_project() {
    for fixture in fixtures() {
        assert!(!fixture.succeeds("cat ../../keys"));
        assert!(!fixture.succeeds("touch ../../new"));
    }
}

#[needs(sandbox)]
#[test]
fn a_server_outside_is_reached_only_with_the_network_on() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!("exec 3<>/dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port());
    for mut fixture in fixtures() {
        assert!(!fixture.succeeds(&connect));
        fixture.policy.network = true;
        assert!(fixture.succeeds(&connect));
    }
}

#[needs(mounts)]
#[test]
fn mounts_protect_secret_files_and_gits_settings() {
    let fixture = fixtures().into_iter().find(|fixture| fixture.kernel.namespaces.is_some()).unwrap();
    assert!(fixture.succeeds("touch .git/index"));
    for script in ["cat .env", "rm .env", "echo x >> .git/config", "touch .git/hooks/pre-commit", "mv .git old"] {
        assert!(!fixture.succeeds(script), "{script}");
    }
}

#[needs(mounts)]
#[test]
fn under_an_older_landlock_mounts_hide_the_unix_sockets_that_are_not_a_commands_own() {
    let perl = |code: &str| format!("perl -MIO::Socket::UNIX -e '{code} or exit 1'");
    let connect = |path: &str| format!(r#"IO::Socket::UNIX->new(Peer => "{path}")"#);
    let own = perl(&format!(r#"unlink "s"; $s = IO::Socket::UNIX->new(Local => "s", Listen => 1); {}"#, connect("s")));
    for mut fixture in fixtures() {
        let _servers = ["a b.sock", "workspace/projects/app/in.sock"]
            .map(|name| UnixListener::bind(fixture.top.join(name)).unwrap());
        let has_mounts = fixture.kernel.namespaces.is_some();
        for (landlock, network, works) in
            [(ABI::V5, false, has_mounts), (ABI::V5, true, false), (ABI::V8, false, has_mounts)]
        {
            (fixture.kernel.landlock, fixture.policy.network) = (landlock, network);
            assert_eq!(fixture.succeeds(&own), works, "{landlock:?}");
            assert!(
                !fixture.succeeds(&perl(&connect("../../../a b.sock")))
                    && !fixture.succeeds(&perl(&connect("in.sock")))
            );
        }
    }
}
