import io
import tarfile

import pytest

from cosaving.bench.plan import split
from cosaving.bench.starts import starting_files
from cosaving.bench.tasks import OWN_SET, Task, read_tasks
from cosaving.errors import UsageError


def read(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_tasks(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'Name,Description,Category\n7,"Café, quick",Game\n'),
        ("a.csv", "\ufeffMy tasks;;\r\n\r\n category ;NAME;Description;\r\nGame;7;Café, quick;\r\n;;;\r\n"),
        ("a.tsv", "id\trequirement\tfamily\tnotes\r7\tCafé, quick\tGame\tlater"),
        ("a.jsonl", '\ufeff\r\n{"id": 7, "requirement": "Café, quick", "family": "Game", "check": null, "x": 1}\r\n'),
        ("a.json", '[\n {\n  "Name": "7",\n  "Description": "Caf\\u00e9, quick",\n  "Category": "Game"\n }\n]'),
    ],
)
def test_files_as_people_save_them(tmp_path, name, content):
    assert read(tmp_path, name, content) == [Task(id="7", requirement="Café, quick", family="Game")]


def test_plain_lines_and_repeated_names(tmp_path):
    assert [task.requirement for task in read(tmp_path, "a.txt", "One, two\n\nThree\n")] == ["One, two", "Three"]
    assert read(tmp_path, "a.txt", "One\nTwo")[1].id == read(tmp_path, "a.txt", "Two")[0].id
    assert [task.id for task in read(tmp_path, "a.csv", "Name,Description\nA,x\nA,y\nA,z")] == ["A", "A-2", "A-3"]
    assert read(tmp_path, "a.csv", "Name,Description\n../../up,x")[0].slug == "up"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "Name,Description\na,b\nc,d, e\n", "line 3: there are more cells"),
        ("a.csv", 'Name,Description\na,"b\nc,d\n', "line 2: its quotes"),
        ("a.csv", 'Name,Description\na,"b\nb"\nc,\n', "line 4: the task has no requirement"),
        ("a.csv", "Name,Description\na,Café\n".encode("cp1252"), "line 2: this is not text in UTF-8"),
        ("a.csv", "a,b\n", "no column named Description"),
        ("a.jsonl", '{"requirement": "a"}\n\n{"requirement": \n', "line 3: this is not valid JSON"),
        ("a.jsonl", '{"id": "a", "requirement": "a"}\n{"id": "A", "requirement": "b"}', "line 2: an earlier task"),
        ("a.jsonl", '{"requirement": "a", "files": {"../b": ""}}', "line 1: .*not a path inside"),
        ("a.jsonl", '{"requirement": "a", "files": {"C:\\\\b": ""}}', "not a path inside"),
        ("a.jsonl", '{"requirement": "a", "sdist": "--index-url=x"}', "line 1: sdist is not valid"),
        ("a.jsonl", '{"requirement": "a", "check": "assert ("}', "line 1: the check is not valid Python"),
        ("a.jsonl", '{"requirement": "a", "chek": "assert 1"}', "line 1: chek .* check"),
        pytest.param("a.jsonl", "[" * 100_000, "too deep", id="deep"),
        ("a.jsonl", '{"requirement": "a\\u0000"}', "line 1: the task holds a NUL"),
        ("a.jsonl", "\n", "no tasks"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_fault_is_named_with_its_line(tmp_path, name, content, message):
    with pytest.raises(UsageError, match=message):
        read(tmp_path, name, content)


def test_an_sdist_is_unwrapped_and_stays_inside(tmp_path):
    def task_with(*names):
        with tarfile.open(tmp_path / "p.tar.gz", "w:gz") as archive:
            for name in names:
                archive.addfile(tarfile.TarInfo(name), io.BytesIO())
        return read(tmp_path, "a.jsonl", '{"requirement": "a", "sdist": "p.tar.gz", "files": {"b": "c"}}')[0]

    assert starting_files(task_with("p-1/a/x.py", "p-1/b")) == {"a/x.py": b"", "b": b"c"}
    with pytest.raises(UsageError, match="not a path inside"):
        starting_files(task_with("p-1/../../x"))


def test_the_split_is_even_disjoint_and_can_grow():
    tasks = read_tasks(OWN_SET)
    learning, testing = split(tasks, None, None, None, 0)
    assert (len({task.family for task in learning}), len(learning), len(testing)) == (4, 4, 12)
    assert {task.id for task in learning + testing} == {task.id for task in tasks}
    assert split(tasks[::-1], None, None, 4, 0) == (learning, testing[:4])
    assert len({task.family for task in testing[:4]}) == 4
    twin = tasks[0].but(id="twin", requirement=tasks[0].requirement.upper())
    assert tasks[0] not in split(tasks, [twin], None, None, 0)[1]
