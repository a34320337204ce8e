//! A command asks before it removes or overwrites what has no copy, and only then.

use benchmate_needs::needs;

use super::*;

const ONLY_COPY: &str = "the only copy\n";

/// Runs each line in `auto` mode beside an ignored `data/` and `large` files, and gives those that needed approval.
fn asked(commands: &[&'static str], large: &[&str]) -> (Sandbox, Vec<&'static str>) {
    let (_model, sandbox) = calling(commands.iter().map(|command| bash(command)));
    let sandbox = sandbox.with_config("max_steps = 200");
    for file in ["a.txt", "src/app.py", "src/old.pyc", "new/raw.csv", "new/other.csv", "deep/data/raw.csv"] {
        sandbox.write(file, "text\n");
    }
    sandbox.write("clean.sh", "set -e\nD=data\nrm -rf \"$D\"\n");
    sandbox.write("all.sh", "#!/usr/bin/env bash\necho start\nsh clean.sh\n");
    sandbox.write(
        "build.sh",
        "cd \"$(dirname \"$0\")\"\nt=$(mktemp -d)\nrm -rf \"$t\" \"$t\"/* \"$t/data\" \"$UNSET\" src/old.pyc\n",
    );
    sandbox.write("list", "data/raw.csv\n");
    sandbox.write(".gitignore", "/data/\n");
    sandbox.write("big.bin", "small at first\n");
    sandbox.commit_all("First");
    sandbox.write("data/raw.csv", ONLY_COPY);
    // Sparse, and beyond any budget for copies.
    for large in large {
        std::fs::File::options().write(true).open(sandbox.path(large)).unwrap().set_len(3 << 30).unwrap();
    }
    let results = results(&run_in(&sandbox, "auto"));
    assert_eq!(results.len(), commands.len());
    let asked = commands.iter().zip(results).filter(|(_, result)| result.contains("can lose"));
    (sandbox, asked.map(|(command, _)| *command).collect())
}

#[test]
fn whatever_would_lose_an_only_copy_asks() {
    let commands = [
        "sh clean.sh",
        "./all.sh",
        "OUT=data; rm -rf \"${OUT:?}\"/*",
        "R=$(git rev-parse --show-toplevel); rm -rf \"$R\"/*",
        "rm -rf \"${OUT:-data}\"",
        "OUT=\"${OUT:-data}\"; rm -rf \"$OUT\"",
        "R=$(pwd); rm -rf \"$R/data\"",
        "R=\"$(cd \"$(dirname \"$0\")\" && pwd)\"; rm -rf \"${R}/data\"",
        "rm -rf \"$(dirname \"$0\")/../data\"",
        "git fetch . +HEAD:other",
        "mv a.txt data/raw.csv",
        "mv new/raw.csv data",
        "mv data \"$TMPDIR/gone\"",
        "mv data moved && rm -r moved",
        "cp a.txt data/raw.csv",
        "cp -t data new/raw.csv",
        "cp -r new/. data",
        "cp -a deep/data .",
        "install -m 644 a.txt data/raw.csv",
        "ln -sf ../a.txt data/raw.csv",
        "rsync -a --delete src/ data/",
        "rsync -a new/ data",
        "echo x > data/raw.csv",
        "cd data && ls &> raw.csv",
        "ls | tee big.bin",
        "truncate -s 0 big.bin",
        "dd if=a.txt of=data/raw.csv",
        "shred big.bin",
        "unlink data/raw.csv",
        "sed -i.bak -e s/a/b/ data/*.csv",
        "perl -pi -e s/a/b/ big.bin",
        "sort -o data/raw.csv a.txt",
        "find . -name '*.csv' -delete",
        r"find data -mtime -9 -type f -exec rm -f {} \;",
        "find . -name 'raw.*' -print0 | xargs -0 rm",
        "find data -type f | xargs -I% cp a.txt %",
        "find data -type f | while read -r f; do rm \"$f\"; done",
        "xargs rm < list",
        "./unknown | xargs rm -r",
        "rm $(ls data/*)",
        "old=$(find data -type f); rm $old",
        "for f in data/*; do echo > \"$f\"; done",
        "D=data; rm -rf \"${D}\"",
        "grep -rl only . | xargs sed -i s/only/one/",
        "git ls-files -oi --exclude-standard | xargs rm",
        "env A=1 nohup bash -c 'cp a.txt big.bin'",
        "git rm -f big.bin",
        "git checkout -- .",
        "git restore '*.bin'",
        "git -C src checkout HEAD ..",
        "git stash -a",
    ];
    let (sandbox, asked) = asked(&commands, &["data/raw.csv", "big.bin"]);
    assert_eq!(asked, commands);
    assert_eq!(sandbox.path("data/raw.csv").metadata().unwrap().len(), 3 << 30);
}

#[needs(sandbox)]
#[test]
fn everyday_commands_do_not_ask() {
    let commands = [
        "echo x >> data/raw.csv; echo x | tee -a data/raw.csv",
        "cp -n new/raw.csv data/; ln -s a.txt data/raw.csv",
        "echo x > a.txt; cp a.txt src/app.py; sed -i s/x/y/ a.txt src/*.py",
        "sed -n '1{p;q}' data/raw.csv > /dev/null",
        "find . -name '*.pyc' -delete; ls",
        "find . -name '*.orig' | xargs rm -f; find . -type f | head",
        "find . -path ./data -prune -o -name '*.csv' -exec sed -i s/a/b/ {} +",
        "find . -type d -name __pycache__ -exec rm -rf {} +; find . -type d -empty -name x -delete",
        "grep -rl text --include='*.txt' . | xargs -r sed -i s/text/word/",
        "find data -type f | xargs ls -l",
        "d=$(mktemp -d); ls > \"$d/out\"; rm -rf \"$d\"",
        "for f in src/*.py; do cp \"$f\" \"$f.bak\"; done",
        "git checkout -- .; git restore --staged .; git checkout -b other",
        "git rm -qr new; git rm -q --cached big.bin",
        "echo x > data/new.csv; cp a.txt data/; cp -r src data",
        "mv data datasets",
    ];
    let (sandbox, asked) = asked(&commands, &["data/raw.csv"]);
    assert_eq!(asked, [""; 0]);
    assert!(sandbox.exists("datasets/raw.csv") && !sandbox.exists("new"));
}

#[test]
fn a_script_that_removes_only_what_can_be_had_again_runs_unasked() {
    let (sandbox, asked) = asked(&["sh build.sh"], &[]);
    assert!(asked.is_empty() && !sandbox.exists("src/old.pyc"), "{asked:?}");
}

#[needs(sandbox)]
#[test]
fn the_folder_of_a_git_command_is_not_that_of_the_next() {
    let (_model, sandbox) = calling(
        [
            "git -C data status -s; rm -f raw.csv",
            "git -C data status -s; cd data; rm raw.csv",
            "git -C data rm -f raw.csv",
        ]
        .map(bash),
    );
    sandbox.write(".gitignore", "/data/\n");
    sandbox.commit_all("First");
    sandbox.write("data/raw.csv", ONLY_COPY);
    let asked = Vec::from_iter(results(&run_in(&sandbox, "auto")).iter().map(|result| result.contains("can lose")));
    assert_eq!(asked, [false, true, true]);
}
