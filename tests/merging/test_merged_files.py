"""The three-way merge of files, also as git runs it."""

import gzip
import os
import random
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from running import run, snapshot

import dynmsg

pytestmark = pytest.mark.usefixtures("site_project")
TEXTS = {
    "txtpb": """# The site.

title: "t"  # shown
version: 1
# The front.
services {
  name: "a"
  replicas: 1
}
services { name: "b" replicas: 1 }
labels { key: "k" value: "#v" }
""",
    "yaml": """# The site.

title: t  # shown
version: 1
services:
  # The front.
  - name: a
    replicas: 1
  - {name: b, replicas: 1}
labels: {k: "#v"}
""",
    "json": """{
    "title": "t",
    "version": 1,
    "services": [
        {"name": "a", "replicas": 1},
        {"name": "b", "replicas": 1}
    ],
    "labels": {"k": "#v"}
}
""",
}
# No two of them are about the same field.
EDITS = [
    "title = new",
    "del version",
    "is_public = true",
    "services[name == a].replicas = 3",
    "services[name == a].limits = {cpu: 2}",
    "services[name == a].args += x",
    "services[name == b].replicas = 4",
    "services[name == b].image = i",
    "insert services[0] = {name: first}",
    "services += {name: last, replicas: 2}",
    'labels["m"] = w',
    'del labels["k"]',
    "timeout = 3s",
]


def write_versions(suffix, *texts):
    names = [f"{name}.site.{suffix}" for name in ("base", "ours", "theirs")]
    for name, text in zip(names, texts, strict=True):
        Path(name).write_bytes(text.encode())
    return names


def merged(suffix, *texts, status=0):
    names = write_versions(suffix, *texts)
    run("merge", *names, "-i", status=status)
    return Path(names[1]).read_bytes().decode()


def edited(suffix, text, statements, comment=None, chance=None):
    path = Path(f"work.site.{suffix}")
    path.write_text(text)
    if statements:
        dynmsg.open(path).edit(*statements).save()
    lines = path.read_text().splitlines()
    for number in range(2 if comment and suffix != "json" else 0):
        index = chance.randrange(len(lines))
        if lines[index].strip() and chance.random() < 0.6:
            lines[index] += f"  # {comment} {number}"
        else:
            lines.insert(index, f"# {comment} {number}")
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("suffix", TEXTS)
def test_random_edits_of_different_fields_merge_with_all_comments(suffix, Site):
    base = TEXTS[suffix]
    for seed in range(int(os.environ.get("MERGE_SEEDS", 40))):
        chance = random.Random(seed)
        chosen = chance.sample(EDITS, chance.randint(1, 7))
        cut = chance.randint(0, len(chosen))
        ours = edited(suffix, base, chosen[:cut], "ours", chance)
        theirs = edited(suffix, base, chosen[cut:], "theirs", chance)
        assert merged(suffix, base, base, theirs) == theirs
        assert merged(suffix, base, ours, base) == ours
        result = merged(suffix, base, ours, theirs)
        expected = dynmsg.edit(dynmsg.read(f"base.site.{suffix}"), *chosen)
        assert dynmsg.read(f"ours.site.{suffix}") == expected, seed
        comments = r"(?:ours|theirs) \d|The \w+|shown"
        assert sorted(re.findall(comments, result)) == sorted({*re.findall(comments, ours + theirs)}), seed


@pytest.mark.parametrize("suffix", TEXTS)
def test_either_half_of_a_conflict_is_a_sound_file_with_all_other_changes(suffix):
    base = TEXTS[suffix]
    clashes = [
        ("version = 2", "version = 3"),
        ("version = 2", "del version"),
        ("del services[name == a]", "services[name == a].replicas = 7"),
        ("url = u", "local.cpu = 1"),
    ]
    for seed in range(int(os.environ.get("MERGE_SEEDS", 20))):
        chance = random.Random(seed)
        clash = chance.sample(chance.choice(clashes), 2)
        others = chance.sample([edit for edit in EDITS if not re.search("version|== a|first", edit)], 4)
        ours = edited(suffix, base, [clash[0], *others[:2]], "ours", chance)
        theirs = edited(suffix, base, [clash[1], *others[2:]], "theirs", chance)
        result = merged(suffix, base, ours, theirs, status=1)
        assert set(re.findall(r"(?:ours|theirs) \d", ours + theirs)) <= set(re.findall(r"\w+ \d", result)), seed
        for half, statement in zip((r"\1", r"\2"), clash, strict=True):
            resolved = re.sub(r"<{7} ours\n(.*?)={7}\n(.*?)>{7} theirs\n", half, result, flags=re.DOTALL)
            Path(f"resolved.site.{suffix}").write_text(resolved)
            expected = dynmsg.edit(dynmsg.read(f"base.site.{suffix}"), statement, *others)
            assert dynmsg.read(f"resolved.site.{suffix}") == expected, seed


def test_markers_stand_around_just_the_field_and_each_comment_stays_with_its_value():
    base = "title: t\r\nversion: 1\r\nis_public: false\r\n"
    ours = "title: u\r\nversion: 2  # even\r\nis_public: false\r\n"
    theirs = "title: t\r\nversion: 3  # odd\r\nis_public: true\r\n"
    assert merged("yaml", base, ours, theirs, status=1).split("\r\n") == [
        "title: u",
        "<<<<<<< ours",
        "version: 2  # even",
        "=======",
        "version: 3  # odd",
        ">>>>>>> theirs",
        "is_public: true",
        "",
    ]


def test_a_comment_follows_the_element_that_the_other_side_moves():
    a, b, c = (f'services {{ name: "{name}" }}\n' for name in "abc")
    commented = a.replace("\n", "  # slow\n")
    assert merged("txtpb", a + b + c, b + c + a, commented + b + c) == b + c + commented


def test_a_comment_follows_the_line_that_the_other_side_moves():
    base, commented, swapped = (
        "title: t\nurl: u\nversion: 1\n",
        "title: t\nurl: v  # new\nversion: 1\n",
        "title: t\nversion: 1\nurl: u\n",
    )
    expected = "title: t\nversion: 1\nurl: v  # new\n"
    assert merged("yaml", base, commented, swapped) == merged("yaml", base, swapped, commented) == expected


def test_an_element_that_one_side_deletes_has_its_comments_in_the_others_half():
    kept, element = "services:\n- name: a\n", "# Stores.\n- name: db  # one\n  replicas: 1\n"
    changed = element.replace("1", "2")
    assert (
        merged("yaml", kept + element, kept, kept + changed, status=1)
        == f"{kept}<<<<<<< ours\n=======\n{changed}>>>>>>> theirs\n"
    )


def test_our_line_ends_stay():
    base = "title: t\nversion: 1\n"
    assert (
        merged("yaml", base, base.replace(": t", ": u"), "title: t\r\nversion: 2  # two\r\n")
        == "title: u\nversion: 2  # two\n"
    )


def test_a_comment_that_one_side_removes_or_rewords_is_so_in_the_result():
    base = "title: t  # old\n# stale\nversion: 1\n"
    assert merged("yaml", base, base.replace(": t", ": u"), "title: t  # new\nversion: 1\n") == (
        "title: u  # new\nversion: 1\n"
    )


def test_a_side_may_have_been_formatted_anew():
    base = 'services { name: "a" replicas: 1 }\n'
    ours = 'services {\n  name: "a"\n  replicas: 1\n}\n'
    assert merged("txtpb", base, ours, base.replace("1", "2")) == ours.replace("1", "2")


def test_a_written_zero_and_a_file_that_both_have_added():
    assert merged("yaml", "title: t\nversion: 1\n", "title: u\nversion: 1\n", "title: t\nversion: 0\n") == (
        "title: u\nversion: 0\n"
    )
    result = merged("yaml", "", "# mine\ntitle: t\n", "version: 1  # theirs\n")
    assert result == "# mine\ntitle: t\nversion: 1  # theirs\n"


def test_formats_may_differ_and_compression_stays():
    Path("base.site.json").write_text('{"version": 1}')
    Path("theirs.site.json").write_text('{"version": 2}')
    Path("ours.site.yaml.gz").write_bytes(gzip.compress(b"version: 1  # mine\n"))
    run("merge", "base.site.json", "ours.site.yaml.gz", "theirs.site.json", "-i")
    assert gzip.decompress(Path("ours.site.yaml.gz").read_bytes()) == b"version: 2  # mine\n"


def test_a_binary_file_with_a_conflict_stays_as_it_is():
    Site = dynmsg.load("deploy.proto")["deploy.Site"]
    names = [f"{name}.site.binpb" for name in ("base", "ours", "theirs")]
    for name, message in zip(names, (Site(version=1), Site(version=2), Site(version=3, title="t")), strict=True):
        dynmsg.write(name, message)
    before = snapshot()
    assert "version" in run("merge", *names, "-i", status=1).stderr
    assert snapshot() == before


@pytest.mark.parametrize(
    ("theirs", "options", "words"),
    [
        ("titel: x\n", ["-i"], "titel"),
        ("titel: x\n", ["-i", "--ignore-unknown"], "cannot be merged"),
        ("title: a\n---\ntitle: b\n", ["-i"], "stream"),
        ("title: x\n", ["-o", "theirs.site.yaml"], "theirs.site.yaml"),
        ("title: x\n", ["-i", "--key", "services=nam"], "did you mean name"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(theirs, options, words):
    names = write_versions("yaml", "version: 1\n", "version: 2\n", theirs)
    before = snapshot()
    assert words in run("merge", *names, *options, status=2).stderr
    assert snapshot() == before


def test_a_merge_that_breaks_a_model_is_refused():
    x, y = 'node { name: "x" op: "NoOp" }\n', 'node { name: "y" op: "NoOp" }\n'
    for name, text in (("base", x + y), ("ours", y), ("theirs", x + y.replace("}", 'input: "^x" }'))):
        Path(f"{name}.pbtxt").write_text(text)
    names = "base.pbtxt", "ours.pbtxt", "theirs.pbtxt"
    assert "names nothing" in run("merge", *names, "-t", "GraphDef", "-i", status=2).stderr


def git(*arguments, status=0):
    environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(["git", *arguments], env=environment, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
@pytest.mark.parametrize("command", ["merge", "rebase"])
def test_git_runs_it_for_every_format(command):
    git("init", "--initial-branch", "main")
    driver = f"{shlex.quote(sys.executable)} -m dynmsg merge %O %A %B -i --name %P"
    for key, value in (("user.name", "a"), ("user.email", "a@example.com"), ("merge.dynmsg.driver", driver)):
        git("config", key, value)
    Path(".gitattributes").write_text("*.site.* merge=dynmsg\n")
    Path("in folder").mkdir()
    files = [Path(f"in folder/a.site.{suffix}") for suffix in (*TEXTS, "binpb")]
    for file, text in zip(files, TEXTS.values(), strict=False):
        file.write_text(text)
    base = dynmsg.read(files[0])
    dynmsg.write(files[-1], base)

    def commit(branch, statement, changed=files):
        git("checkout", branch)
        for file in changed:
            dynmsg.open(file).edit(statement).save()
        git("commit", "--all", "--message", statement)

    git("add", ".")
    git("commit", "--message", "base")
    git("branch", "other")
    commit("other", "version = 2")
    commit("main", "title = new")
    git(command, "other")
    assert [dynmsg.read(file) for file in files] == [dynmsg.edit(base, "version = 2", "title = new")] * 4
    assert files[1].read_text() == TEXTS["yaml"].replace("version: 1", "version: 2").replace("title: t", "title: new")

    git("checkout", "other")
    Path("deploy.proto").write_text(Path("deploy.proto").read_text().replace("repeated int32 ports", "int32 fresh"))
    commit("other", "fresh = 1", files[1:2])
    commit("main", "is_public = true", files[1:2])
    git("merge", "other", status=1)
    git("checkout", "--merge", str(files[1]))
    assert dynmsg.select(dynmsg.read(files[1]), ".[fresh == 1 and is_public]")
    git("reset", "--hard")
    git("branch", "--force", "other", "other~")

    commit("other", "version = 3", files[1:2])
    commit("main", "version = 4", files[1:2])
    git(command, "other", status=1)
    assert re.search(
        r"shown\n<{7} ours\nversion: [34]\n={7}\nversion: [34]\n>{7} theirs\nis_public", files[1].read_text()
    )
