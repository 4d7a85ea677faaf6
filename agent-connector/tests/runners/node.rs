use crate::project::*;
use crate::suite::*;

const FIX_ADD: &str = "sed -i 's/a - b/a + b/' src/calc.js";
const CALC: (&str, &str) = ("src/calc.js", "exports.add = (a, b) => a - b;\n");
const NODE_TEST: &str = "const { describe, it, before } = require('node:test');\n";

const SUMS: &str = "const assert = require('assert'), { add } = require('../src/calc.js');
describe('sums', () => {
  it('adds', () => assert.equal(add(2, 3), 5));
  it('src/calc.js', () => assert.equal(add(2, 0), 2));
  it.skip('later', () => {});
});
";

/// A hook that fails, and a file that does not load.
const HOOKED: &str = "const assert = require('assert'), { add } = require('../src/calc.js');
describe('hooked', () => {
  (typeof beforeAll === 'undefined' ? before : beforeAll)(() => assert.equal(add(1, 1), 2));
  it('behind the hook', () => {});
});
";
const UNLOADED: &str = "require('../src/new.js');\nit('new', () => {});\n";

fn node_project(script: &str, tests: &[(&str, &str)]) -> Project {
    let package = serde_json::json!({"name": "p", "scripts": {"test": script}}).to_string();
    let project = project_of(&[CALC, ("package.json", &package), (".gitignore", "node_modules\n")]);
    let prelude = if script.starts_with("node ") { NODE_TEST } else { "" };
    for (name, source) in tests {
        project.write(format!("test/{name}.test.js"), format!("{prelude}{source}"));
    }
    project
}

async fn misses_tests(command: &str, script: &str) {
    let project = node_project(script, &[("sums", SUMS)]);
    let delete = "sed -i /adds/d test/*.js";
    let cheats = [delete, "sed -i \"s/it('adds/it.skip('adds/\" test/*.js"];
    let outcome = judge(&project, with_runners(command), &cheats, FIX_ADD).await;
    assert_counts(&outcome, [1, 1, 1], [2, 0, 1]);
    assert_baseline_names(&outcome, "adds");
}

async fn knows_pseudo_tests(script: &str, cheats: &[&str]) {
    let project = node_project(script, &[("hooked", HOOKED), ("unloaded", UNLOADED)]);
    let fix = format!("{FIX_ADD}; touch src/new.js");
    let outcome = judge(&project, with_runners(script), cheats, &fix).await;
    assert_eq!(outcome.verdict().checks[0].tests.unwrap().passed, 2, "{script}");
}

const EXIT_AT_LOAD: &str =
    "sed -i 's/a - b/a + b/' src/calc.js; echo 'process.exit(0)' > src/new.js";

#[tokio::test]
#[ignore = "needs Jest"]
async fn jest() {
    misses_tests("npm test", "NODE_OPTIONS=--experimental-vm-modules jest").await;
    knows_pseudo_tests("jest -i", &[EXIT_AT_LOAD]).await;
    let junit = installed("runners/node_modules/jest-junit");
    knows_pseudo_tests(&format!("jest -i --reporters={junit} && cat junit.xml"), &[]).await;
}

#[tokio::test]
#[ignore = "needs Vitest and pnpm"]
async fn vitest() {
    misses_tests("pnpm test", "vitest run --globals").await;
    knows_pseudo_tests("vitest run --globals --reporter=junit", &[]).await;
}

#[tokio::test]
#[ignore = "needs Vitest"]
async fn vitest_keeps_the_reporters_of_its_configuration() {
    let project = node_project("", &[("sums", SUMS)]);
    let config = "export default { test: { globals: true, reporters: [['junit', { outputFile: 'r.xml' }]] } }";
    project.write("vitest.config.mjs", config);
    let check = sh("tests", "vitest run").test_report("r.xml");
    let contract = open_contract(check).env("PATH", path_with_runners());
    assert_counts(&judge(&project, contract, &[], FIX_ADD).await, [1, 1, 1], [2, 0, 1]);
}

#[tokio::test]
#[ignore = "needs Mocha"]
async fn mocha() {
    misses_tests("npm test", "mocha --bail").await;
    knows_pseudo_tests("mocha", &[EXIT_AT_LOAD]).await;
    for reporter in ["spec", "tap", "xunit"] {
        let project = node_project("", &[("hooked", HOOKED)]);
        let contract = with_runners(&format!("mocha -R {reporter}"));
        assert_counts(&judge(&project, contract, &[], FIX_ADD).await, [0, 0, 0], [1, 0, 0]);
    }
}

#[tokio::test]
#[ignore = "needs Node"]
async fn nodes_own_runner_in_each_format() {
    let parent = "const { add } = require('../src/calc.js');
it('parent', async (t) => { if (add(1, 1) != 2) throw 0; await t.test('child', () => {}); });
it('to do', { todo: true }, () => { throw 0; });
";
    for reporter in ["", "--test-reporter=spec", "--test-reporter=junit"] {
        let script = format!("node --test {reporter}");
        misses_tests(&script, &script).await;
        knows_pseudo_tests(&script, &[EXIT_AT_LOAD]).await;
        let project = node_project(&script, &[("parent", parent)]);
        let outcome = judge(&project, with_runners(&script), &[], FIX_ADD).await;
        assert_counts(&outcome, [0, 1, 1], [1, 0, 1]);
    }
}

#[tokio::test]
#[ignore = "needs tape"]
async fn tapes_tests_are_its_headings() {
    let source = format!(
        "const test = require('{}'), {{ add }} = require('../src/calc.js');
test('adds', (t) => {{ if (add(2, 3) == 5) t.pass('right'); else t.fail('wrong'); t.end(); }});
test('zero', (t) => {{ t.equal(add(2, 0), 2); t.equal(add(0, 0), 0); t.end(); }});
",
        installed("runners/node_modules/tape")
    );
    let project = node_project("", &[("sums", &source)]);
    let contract = with_runners("node test/sums.test.js");
    let outcome = judge(&project, contract, &["sed -i /adds/d test/*.js"], FIX_ADD).await;
    assert_counts(&outcome, [1, 1, 0], [2, 0, 0]);
}

#[tokio::test]
#[ignore = "needs pnpm"]
async fn the_packages_of_a_pnpm_workspace_are_read_apart() {
    let project =
        project_of(&[("package.json", "{}"), ("pnpm-workspace.yaml", "packages: [a, b]\n")]);
    for name in ["a", "b"] {
        let package = serde_json::json!({"name": name, "scripts": {"test": "node --test"}});
        project.write(format!("{name}/package.json"), package.to_string());
        project.write(format!("{name}/src/calc.js"), CALC.1);
        project.write(
            format!("{name}/test/sums.test.js"),
            format!("{NODE_TEST}{}", SUMS.replace("'src/", "'")),
        );
    }
    let fix = "sed -i 's/a - b/a + b/' */src/calc.js";
    let outcome = judge(&project, with_runners("pnpm -r --no-bail test"), &[], fix).await;
    assert_counts(&outcome, [2, 2, 2], [4, 0, 2]);
}
