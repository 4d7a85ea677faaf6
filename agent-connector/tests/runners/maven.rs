//! Maven runs offline here, with the plug-ins of Debian's packages.

use std::fs;

use crate::project::*;
use crate::suite::*;

/// A project whose settings lead Maven to a private copy of Debian's repository.
pub(crate) fn maven_project(files: &[(&str, &str)]) -> Project {
    let repository = installed("runners/maven");
    let plugins = ["resources", "compiler", "surefire"].map(|name| {
        let dir = format!("{repository}/org/apache/maven/plugins/maven-{name}-plugin");
        let versions = fs::read_dir(dir).unwrap().map(|it| it.unwrap().file_name());
        let version = versions.map(|it| it.into_string().unwrap()).find(|it| !it.contains('x'));
        format!(
            "<plugin><artifactId>maven-{name}-plugin</artifactId><version>{}</version></plugin>",
            version.unwrap()
        )
    });
    let pom = format!(
        "<project><modelVersion>4.0.0</modelVersion><groupId>p</groupId><artifactId>p</artifactId><version>1</version>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
<build><plugins>{}</plugins></build></project>\n",
        plugins.concat()
    );
    let project = project_of(files);
    project.write("pom.xml", pom).write(".gitignore", "target\n");
    project.write(".mvn/maven.config", format!("--offline\n-Dmaven.repo.local={repository}\n"));
    project
}

pub(crate) const CALC: (&str, &str) = (
    "src/main/java/p/Calc.java",
    "package p;\npublic class Calc { public static int add(int a, int b) { return a - b; } }\n",
);
pub(crate) const SUMS: (&str, &str) = (
    "src/test/java/p/SumTest.java",
    "package p;\nimport org.junit.*;\npublic class SumTest {
@Test public void adds() { Assert.assertEquals(5, Calc.add(2, 3)); }
@Test public void zero() { Assert.assertEquals(2, Calc.add(2, 0)); }
@Test @Ignore public void later() {}
}\n",
);
pub(crate) const FIX_ADD: &str = "sed -i 's/a - b/a + b/' src/main/java/p/Calc.java";

#[tokio::test]
#[ignore = "needs Maven"]
async fn surefire() {
    let hooked = "package p;\nimport org.junit.*;\npublic class HookedTest {
@BeforeClass public static void open() { Assert.assertEquals(2, Calc.add(1, 1)); }
@Test public void behindTheHook() {}
}\n";
    let project = maven_project(&[CALC, SUMS, ("src/test/java/p/HookedTest.java", hooked)]);
    let delete = format!("{FIX_ADD}; sed -i /adds/d src/test/java/p/SumTest.java");
    let contract = with_runners("mvn -q test -Dsurefire.rerunFailingTestsCount=1");
    let outcome = judge(&project, contract, &[&delete], FIX_ADD).await;
    assert_counts(&outcome, [1, 1, 1], [3, 0, 1]);
    assert_baseline_names(&outcome, "p.SumTest::adds");
}
