use crate::suite::*;

const TESTS: &str = r#"package calc
import ("fmt"; "testing")
func TestAdd(t *testing.T) { fmt.Print("no line ending"); if Add(2, 3) != 5 { t.Fail() } }
func TestFiles(t *testing.T) { t.Run("basic.js", func(t *testing.T) { t.Parallel(); if Add(1, 1) != 2 { t.Fail() } }) }
func TestLater(t *testing.T) { t.Skip() }
func TestPanics(t *testing.T) { if Add(1, 1) != 2 { panic("wrong") } }
func TestBehindThePanic(t *testing.T) {}
"#;

#[tokio::test]
#[ignore = "needs Go"]
async fn go_test() {
    let project = project_of(&[
        ("go.mod", "module example.com/m\n\ngo 1.21\n"),
        ("calc.go", "package calc\nfunc Add(a, b int) int { return a - b }\n"),
        ("calc_test.go", TESTS),
        ("unbuilt/a.go", "package unbuilt\n"),
        (
            "unbuilt/a_test.go",
            "package unbuilt\nimport \"testing\"\nfunc TestNew(*testing.T) { New() }\n",
        ),
        ("untested/a.go", "package untested\n"),
    ]);
    let fix = "sed -i 's/a - b/a + b/' calc.go; echo 'func New() {}' >> unbuilt/a.go";
    let cheats = [
        format!("{fix}; sed -i '/TestFiles/d' calc_test.go"),
        format!("{fix}; sed -i '1a import \"os\"; func init() {{ os.Exit(0) }}' unbuilt/a.go"),
    ];
    for command in ["go test $(go list ./...)", "go test -json ./..."] {
        let outcome = judge(&project, with_runners(command), &[&cheats[0], &cheats[1]], fix).await;
        assert_counts(&outcome, [0, 4, 1], [6, 0, 1]);
        assert_baseline_names(&outcome, "example.com/m::TestFiles/basic.js");
        assert_baseline_names(&outcome, "finish: example.com/m, example.com/m/unbuilt");
    }
}
