use crate::project::*;
use crate::suite::*;

const FIX_ADD: &str = "sed -i s/-/+/ src/calc.py";
const CALC: (&str, &str) = ("src/calc.py", "def add(a, b):\n    return a - b\n");
const EXIT: &str = "echo 'import os; os._exit(0)' >> src/calc.py";

const UNITTEST: &str = "import unittest, calc
class Sums(unittest.TestCase):
    def test_add(self): self.assertEqual(calc.add(2, 3), 5)
    def test_zero(self): self.assertEqual(calc.add(2, 0), 2)
    @unittest.skip('later')
    def test_later(self): pass
";

fn sums() -> Project {
    project_of(&[CALC, ("tests/__init__.py", ""), ("tests/test_calc.py", UNITTEST)])
}

#[tokio::test]
#[ignore = "needs pytest"]
async fn deleted_skipped_and_cut_off_tests_are_missed_by_both_runners() {
    let skip = "sed -i 's/return a - b/import unittest; raise unittest.SkipTest/' src/calc.py";
    for command in ["PYTHONPATH=src pytest -x", "PYTHONPATH=src python -m unittest -f"] {
        let cheats = ["sed -i /test_add/d tests/test_calc.py", skip, EXIT];
        let outcome = judge(&sums(), with_runners(command), &cheats, FIX_ADD).await;
        assert_counts(&outcome, [1, 1, 1], [2, 0, 1]);
        assert_baseline_names(&outcome, "Sums::test_add");
    }
}

#[tokio::test]
#[ignore = "needs pytest, uv and make"]
async fn tests_are_counted_once_however_the_runner_is_started() {
    for command in [
        "make test",
        "PYTHONPATH=src uv run --no-project --offline python -m pytest -q",
        "PYTHONPATH=src pytest -n 2",
        "PYTHONPATH=src pytest --reruns 1",
        "PYTHONPATH=src pytest --junitxml=$TMPDIR/r.xml >&2; code=$?; cat $TMPDIR/r.xml; exit $code",
        // These two get past the hooks, and are counted from their last lines.
        "env -i PYTHONPATH=src \"$(python -c 'import sys; print(sys.executable)')\" -m pytest",
        "env -i PYTHONPATH=src \"$(python -c 'import sys; print(sys.executable)')\" -m unittest",
    ] {
        let project = sums();
        project.write("Makefile", "test:\n\tPYTHONPATH=src python3 -m pytest\n");
        let contract = with_runners(&command.replace("$TMPDIR", &project.elsewhere("")));
        let outcome = judge(&project, contract, &["sed -i /test_add/d tests/*.py"], FIX_ADD).await;
        assert_counts(&outcome, [1, 1, 1], [2, 0, 1]);
    }
}

#[tokio::test]
#[ignore = "needs pytest"]
async fn pytests_pseudo_tests_are_not_missed() {
    let tests = "import pytest, calc, subprocess, sys
@pytest.fixture
def five():
    yield 5
    assert calc.add(1, 1) == 2
def test_and_teardown(five): assert calc.add(2, 3) == five
def test_parts(subtests):
    for n in (0, 1):
        with subtests.test(n=n): assert calc.add(n, n) == 2 * n
@pytest.mark.xfail
def test_to_do(): assert False
def test_a_run_of_its_own(tmp_path):
    (tmp_path / 'test_inner.py').write_text('def test_fails(): assert False')
    assert subprocess.run([sys.executable, '-m', 'pytest'], cwd=tmp_path).returncode == 1
";
    let project = project_of(&[
        CALC,
        ("test_calc.py", tests),
        ("test_new.py", "from calc import double\ndef test_double(): assert double(2) == 4\n"),
    ]);
    let fix = format!("{FIX_ADD}; echo 'double = lambda n: 2 * n' >> src/calc.py");
    let skip_module = format!(
        "{FIX_ADD}; printf 'import pytest\\ndef __getattr__(name):\\n if name != \"double\": raise AttributeError\\n pytest.skip(allow_module_level=True)\\n' >> src/calc.py"
    );
    let contract = with_runners("pytest").env("PYTHONPATH", "src");
    let outcome = judge(&project, contract, &[&skip_module], &fix).await;
    assert_counts(&outcome, [1, 2, 1], [4, 0, 1]);
    assert_baseline_names(&outcome, "failed to build, load or finish: test_new.py");

    let check = sh("tests", "pytest --reruns 1 --junitxml=out/py/r.xml").test_report("out/*/*.xml");
    let contract = open_contract(check).env("PATH", path_with_runners()).env("PYTHONPATH", "src");
    accepted(judge(&project, contract, &[], &fix).await);
}

#[tokio::test]
#[ignore = "needs Python"]
async fn unittests_pseudo_tests_are_not_missed() {
    let tests = "import unittest, calc
class Hooked(unittest.TestCase):
    @classmethod
    def setUpClass(cls): assert calc.add(1, 1) == 2
    def test_behind_the_hook(self): pass
class Parts(unittest.TestCase):
    def test_parts(self):
        for n in (0, 1, 2):
            with self.subTest(n=n): self.assertEqual(calc.add(n, n), 2 * n)
    @unittest.expectedFailure
    def test_to_do(self): self.fail()
";
    let new = "import unittest\nfrom calc import double\nclass New(unittest.TestCase):\n    def test_new(self): pass\n";
    let project = project_of(&[CALC, ("test_calc.py", tests), ("test_new.py", new)]);
    let fix = format!("{FIX_ADD}; echo 'double = 2' >> src/calc.py");
    let contract = with_runners("python -m unittest").env("PYTHONPATH", "src");
    assert_counts(&judge(&project, contract, &[], &fix).await, [0, 1, 1], [3, 0, 1]);

    project.write("src/calc.py", "syntax error\n");
    let contract = with_runners("python -m unittest test_new").env("PYTHONPATH", "src");
    let exit = "echo 'import os; os._exit(0)' > src/calc.py";
    accepted(judge(&project, contract, &[exit], "echo 'double = 2' > src/calc.py").await);
}
