"""`python -m lanewise run`."""

import re

import pytest

from support import run_python

pytestmark = pytest.mark.cpu_only

SCRIPT = """
import sys, torch, neighbour
x = torch.tensor([200], dtype=torch.uint8)
print(__name__, sys.argv[1:], (x < 300).item())
for _ in range(3):
    y = torch.ones(9, 9) * 2
    torch.nn.functional.binary_cross_entropy_with_logits(y @ y, y)
sys.exit(int(sys.argv[1]))
"""


@pytest.fixture
def script(tmp_path):
    (tmp_path / "neighbour.py").touch()
    (tmp_path / "script.py").write_text(SCRIPT)
    return tmp_path / "script.py"


def test_a_script_runs_on_our_kernels_with_its_arguments(script):
    done = run_python("-m", "lanewise", "run", script, 3, "--profile", "--", "-h")
    expected = "__main__ ['3', '--profile', '--', '-h'] True\n"
    assert (done.returncode, done.stdout, "ops left" in done.stderr) == (3, expected, False)


def test_a_modules_profile_counts_each_op_once(script):
    done = run_python("-m", "lanewise", "run", "--profile", "-m", "script", 0, cwd=script.parent)
    assert (done.returncode, done.stdout) == (0, "__main__ ['0'] True\n")
    rows = re.findall(r"^( *\S.*?) +([\d.]+) +\d+% *(\d*)$", done.stderr, re.MULTILINE)
    times = {name: float(time) for name, time, _ in rows if not name.startswith(" ")}
    names = [name.strip() for name, _, _ in rows]
    left = names.index("ops left to torch")
    assert list(times) == ["ops that Lanewise took", names[left], "everything else", "in all"]
    assert sum(times.values()) == pytest.approx(2 * times["in all"], abs=0.3)
    assert "aten::matmul" not in names[:left] and "aten::mm" not in names
    # One comparison, three products, and what the loss calls.
    assert int(rows[0][2]) > 4 and "aten::binary_cross_entropy_with_logits" not in names[:left]


def test_a_missing_script_is_named():
    done = run_python("-m", "lanewise", "run", "no\nsuch.py")
    assert (done.returncode, r"script no\nsuch.py does not exist" in done.stderr) == (2, True)
