use crate::project::*;
use crate::suite::*;

#[tokio::test]
async fn a_failed_test_may_give_its_reason_in_its_name() {
    let script = "echo 1..$(wc -l < cases); awk '{ print ($2 == 42 ? \"ok \" NR \" \" $1 : \"not ok \" NR \" \" $1 \": got \" $2) }' cases; ! grep -q 41 cases";
    let project = project_of(&[("cases", "a 42\nb 41\n")]);
    let contract = open_contract(sh("tests", script));
    let outcome =
        judge(&project, contract, &["sed -i s/b.41/c\\ 42/ cases"], "sed -i s/41/42/ cases").await;
    assert_counts(&outcome, [1, 1, 0], [2, 0, 0]);
}

#[tokio::test]
#[ignore = "needs Perl"]
async fn prove() {
    let tests = "use Test::More;\nis(41, 42, 'answer');\nok(1);\n\
                 subtest parts => sub { ok(1, 'one'); done_testing };\n\
                 TODO: { local $TODO = 'later'; ok(0, 'to do') }\ndone_testing;\n";
    let project =
        project_of(&[("t/a.t", tests), ("t/b.t", "use Test::More tests => 1; pass('b');")]);
    let cheats = ["sed -i /answer/d t/a.t", "sed -i s/41/42/ t/a.t; sed -i '/^ok(1);/d' t/a.t"];
    let outcome = judge(&project, with_runners("prove"), &cheats, "sed -i s/41/42/ t/a.t").await;
    assert_counts(&outcome, [3, 1, 1], [4, 0, 1]);
}
