//! Real package managers in the sandbox, with an empty home folder and a registry that the test serves.

use benchmate_needs::needs;

use super::*;

const TOKEN: &str = "token-7f3a91c2";

fn shell(sandbox: &Sandbox, script: &str) -> String {
    let output = sandbox.program("sh").args(["-ec", script]).current_dir(sandbox.root()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn serve(registry: &Model, path: &str, kind: &'static str, bytes: impl Into<Vec<u8>>) {
    let bytes = bytes.into();
    registry.route("GET", path, move |_| Reply::body(kind, bytes.clone()));
}

/// Without the network the install fails and says how to ask. With it, the registry is the user's and gets no token.
fn check_install(model: &Model, sandbox: &Sandbox, registry: &Model, install: &str, rule: &str) {
    set_rules(sandbox, &[rule], &[]);
    [bash(install), online(install), Reply::text("All done.")].into_iter().for_each(|reply| model.push(reply));
    let results = results(&run_in(sandbox, "auto").success());
    assert!(results[0].starts_with("error") && results[0].contains("`network: true`"), "{}", results[0]);
    assert_has(&results[0], "the credentials in");
    assert!(!results[1].starts_with("error") && !results[1].contains("sandbox"), "{}", results[1]);
    assert!(registry.all_requests().iter().all(|request| request.header("authorization").is_none()));
}

#[needs(mounts)]
#[test]
#[ignore = "needs npm"]
fn npm_installs_from_the_users_registry() {
    let (model, registry) = (Model::start([]), Model::start([]));
    let (sandbox, origin) = (sandbox!().with_model(&model), registry.origin());
    sandbox.write("../package/package.json", r#"{"name": "tiny", "version": "1.0.0"}"#);
    shell(&sandbox, "tar czf tiny.tgz package");
    let version = json!({"name": "tiny", "version": "1.0.0", "dist": {"tarball": format!("{origin}/tiny.tgz")}});
    let listing = json!({"name": "tiny", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}});
    serve(&registry, "/tiny", "application/json", listing.to_string());
    serve(&registry, "/tiny.tgz", "application/gzip", sandbox.read_bytes("../tiny.tgz"));
    let settings =
        format!("registry={origin}/\n{}/:_authToken={TOKEN}\naudit=false\n", origin.trim_start_matches("http:"));
    sandbox.write(sandbox.home().join(".npmrc"), settings);
    sandbox.write("package.json", "{}");

    check_install(&model, &sandbox, &registry, "npm install tiny", "network:npm install *");
    assert!(sandbox.exists("node_modules/tiny/package.json") && sandbox.exists(sandbox.home().join(".npm/_cacache")));
}

#[needs(mounts)]
#[test]
#[ignore = "needs pip"]
fn pip_installs_from_the_users_index() {
    let (model, registry) = (Model::start([]), Model::start([]));
    let (sandbox, wheel) = (sandbox!().with_model(&model), "tiny-1.0-py3-none-any.whl");
    sandbox.write("../tiny.py", "");
    sandbox.write("../tiny-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n");
    sandbox.write("../tiny-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n");
    sandbox.write("../tiny-1.0.dist-info/RECORD", "");
    shell(
        &sandbox,
        &format!("python3 -m zipfile -c {wheel} tiny.py tiny-1.0.dist-info; python3 -m venv project/.venv"),
    );
    serve(&registry, "/simple/tiny/", "text/html", format!(r#"<a href="/{wheel}">{wheel}</a>"#));
    serve(&registry, &format!("/{wheel}"), "application/zip", sandbox.read_bytes(format!("../{wheel}")));
    let index = registry.origin().replace("://", &format!("://me:{TOKEN}@"));
    let settings = format!("[global]\nindex-url = {index}/simple\ndisable-pip-version-check = true\n");
    sandbox.write(sandbox.home().join(".config/pip/pip.conf"), settings);

    check_install(&model, &sandbox, &registry, ".venv/bin/pip install tiny", "network:.venv/bin/pip install *");
    shell(&sandbox, "cd project; .venv/bin/python -c 'import tiny'");
}

#[needs(mounts)]
#[test]
fn cargo_fetches_from_the_users_mirror() {
    let (model, registry) = (Model::start([]), Model::start([]));
    // The toolchain itself, since rustup looks for its own in the home folder.
    let toolchain = Path::new(env!("CARGO")).parent().unwrap().display();
    let sandbox =
        sandbox!().with_model(&model).with_env("PATH", format!("{toolchain}:{}", std::env::var("PATH").unwrap()));
    let origin = registry.origin();
    sandbox.write("../tiny-1.0.0/Cargo.toml", "[package]\nname = \"tiny\"\nversion = \"1.0.0\"\n");
    sandbox.write("../tiny-1.0.0/src/lib.rs", "");
    let sum = shell(&sandbox, "tar czf tiny.crate tiny-1.0.0; sha256sum tiny.crate");
    let entry = json!({"name": "tiny", "vers": "1.0.0", "deps": [], "cksum": &sum[..64], "features": {}});
    serve(
        &registry,
        "/config.json",
        "application/json",
        json!({"dl": format!("{origin}/{{crate}}.crate")}).to_string(),
    );
    serve(&registry, "/ti/ny/tiny", "text/plain", entry.to_string());
    serve(&registry, "/tiny.crate", "application/gzip", sandbox.read_bytes("../tiny.crate"));
    let settings = format!(
        "[source.crates-io]\nreplace-with = \"mirror\"\n[registries.mirror]\nindex = \"sparse+{origin}/\"\ntoken = \"{TOKEN}\"\n"
    );
    sandbox.write(sandbox.home().join(".cargo/config.toml"), settings);
    sandbox.write(
        "Cargo.toml",
        "[package]\nname = \"app\"\nedition = \"2021\"\n[workspace]\n[dependencies]\ntiny = \"1\"\n",
    );
    sandbox.write("src/lib.rs", "");

    check_install(&model, &sandbox, &registry, "cargo fetch", "network:cargo fetch *");
    assert_has(&sandbox.read("Cargo.lock"), "name = \"tiny\"");
}

#[needs(sandbox)]
#[test]
fn a_word_that_is_no_installed_program_makes_no_cache() {
    let (_model, sandbox) = calling([bash("echo bun > notes")]);
    let tools = sandbox.home().join("bin");
    std::fs::create_dir(&tools).unwrap();
    let sandbox = sandbox.with_env("PATH", tools);
    run_in(&sandbox, "auto").success();
    assert!(sandbox.exists("notes") && !sandbox.exists(sandbox.home().join(".bun")));
}
