"""A small project with secrets in it, and the changes that a model offers for it."""

import stat

from cosaving.events import Request
from cosaving.settings import Settings
from tests.scripted import fenced

KEY = "made-up-key-7f3a91c44be2"
PASSWORD = "hunter2-Zq81xk4Tw"
TOKEN = "ghp_" + "a1B2" * 9
SECRETS = (KEY, PASSWORD, TOKEN)


def java(name, value):
    """Its checks parse it and start no process, which keeps a run cheap."""
    body = "".join(f"    int part{n}() {{ return {value + n}; }}\n" for n in range(3))
    return f"class {name} {{\n{body}}}\n"


def python(value):
    return f'def total():\n    return {value}\n\n\nif __name__ == "__main__":\n    print(total())\n'


def lay(root, is_python=False, is_new=False):
    files = {
        "Cart.java": java("Cart", 0),
        "Access.java": f'class Access {{\n    String cartToken() {{ return "{TOKEN}"; }}\n}}\n',
        ".env": f"DB_PASSWORD={PASSWORD}\n",
        "notes.txt": "Mine.\r\n",
        **({"cart.py": python(0)} if is_python else {}),
    }
    root.mkdir(parents=True)
    for path in [".env"] if is_new else files:
        (root / path).write_bytes(files[path].encode())
        (root / path).chmod(0o750 if path == "Cart.java" else 0o644)


def change(value, is_python=False):
    """Whole files, of which one is new and in a new folder."""
    code = {"cart.py": python(value)} if is_python else {"Cart.java": java("Cart", value)}
    return {**code, "docs/cart.txt": "".join(f"Rule {n} is {value}.\n" for n in range(4))}


def as_reply(files):
    return "\n".join(fenced(path, text) for path, text in files.items())


def tree(root):
    return {
        path.relative_to(root).as_posix(): (path.is_file() and path.read_bytes(), stat.S_IMODE(path.stat().st_mode))
        for path in root.rglob("*")
    }


def texts(root):
    return {path: data.decode() for path, (data, _) in tree(root).items() if data is not False}


def request(root, settings: Settings, is_python=False):
    target = "total in cart.py" if is_python else "the parts of Cart and its cartToken in Cart.java"
    requirement = f"Change {target}, and write docs/cart.txt. The password is {PASSWORD}."
    return Request(requirement=requirement, root=str(root), policy=settings.policy, limits=settings.limits, fresh=True)
