import re

from tests.scripted import fenced


def solver(request):
    """Plays every role, and solves the tasks that add a number, except for 13."""
    prompt = "\n".join(message["content"] for message in request["messages"])
    if "You are the code reviewer" in prompt:
        return "FINISHED"
    if "Write short instructions" in prompt:
        return "Define add."
    number = int(re.findall(r"adds (\d+)", prompt)[-1])
    return fenced("solution.py", f"def add(x):\n    return x + {0 if number == 13 else number}")
