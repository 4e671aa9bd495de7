//! Scripts, recipes and Pulumi's programs.

use super::*;

const TOO_LONG: &str = "too long or too deeply nested to follow";

#[track_caller]
fn assert_script_stopped(script: &str, expected: &str) {
    assert_stopped(&format!("//- /a.sh\n{script}\nkubectl apply -f a.yaml\n//- /a.yaml\n{HEAD}"), expected);
}

#[test]
fn large_and_deep_scripts() {
    for deep in [
        nested("( ", "a", " )"),
        nested("$(", "a", ")"),
        nested("if a; then ", "a; ", "fi; "),
        nested("a && ", "a", ""),
    ] {
        assert_script_stopped(&deep, "not evaluated");
    }
    assert_script_stopped("source a.sh\n./a.sh", TOO_LONG);
    assert_script_stopped(
        &format!("a='{}'\nfor b in $a; do for c in $a; do :; done; done", "x ".repeat(200)),
        TOO_LONG,
    );
    for large in ["# padding\n".repeat(300_000), nested("a | ", "a", ""), format!("cat <<A\n{}\nA", "$a ".repeat(DEEP))]
    {
        assert_script_stopped(&large, "too large");
    }
}

#[test]
fn scripts_that_multiply_text() {
    let large = format!("a={}\n", "x".repeat(1 << 19));
    assert_script_stopped(&format!("{large}echo{}", " \"$a\"".repeat(2000)), TOO_LONG);
    assert_script_stopped(&format!("{large}{}", "b=\"$a\" c\n".repeat(5000)), TOO_LONG);
    assert_script_stopped(
        &format!("{large}echo \"$a\" >a\n{}kubectl apply -f a", "cat a a >b; cat b b >a\n".repeat(6)),
        UNKNOWN,
    );
    assert_script_stopped(&format!("echo x{}", format!(" | sed s/x/{}/g", "x".repeat(20_000)).repeat(9)), TOO_LONG);
}

#[test]
fn recipes() {
    assert_stopped("//- /Makefile\nA = $(A) $(A)\ninclude Makefile Makefile\na:\n\tkubectl apply -f $(A)\n", UNKNOWN);
    assert_stopped("//- /Makefile\na:\n\tkubectl apply -f a.yaml\n\t$(MAKE) a\n\t$(MAKE) a\n", TOO_LONG);
    let line = format!("\tkubectl apply -f {}\n", "a".repeat(100_000));
    assert_stopped(&format!("//- /Makefile\n{}:\n{}", numbered(10_000, "a§ "), line.repeat(5)), TOO_LONG);
    let variables = format!("vars: {{A: '{}{}'}}", "{{.A}}".repeat(1000), "a".repeat(100_000));
    assert_stopped(&format!("//- /Taskfile.yml\n{variables}\ntasks: {{a: 'kubectl apply -f {{{{.A}}}}'}}"), TOO_LONG);
}

fn typescript(code: &str) -> String {
    format!(
        "//- /Pulumi.yaml\nname: a\nruntime: nodejs\n//- /index.ts\nimport * as k8s from '@pulumi/kubernetes';\n\
         {code}\nnew k8s.yaml.ConfigGroup('a', {{yaml: a}});"
    )
}

fn python(code: &str) -> String {
    format!(
        "//- /Pulumi.yaml\nname: a\nruntime: python\n//- /__main__.py\nimport pulumi_kubernetes as k8s\n\
         {code}\nk8s.yaml.ConfigGroup('a', yaml=a)"
    )
}

#[test]
fn large_and_deep_programs() {
    for program in [typescript, python] {
        for deep in [nested("[", "", "]"), nested("", "1", "+1"), nested("", "b", ".a"), nested("", "b", "()")] {
            assert_stopped(&program(&format!("a = {deep}")), TOO_LONG);
        }
        assert_stopped(&program(&"\n".repeat(3 << 20)), "too large");
    }
    assert_stopped(&typescript(&nested("{", "", "}")), TOO_LONG);
    assert_stopped(&python(&format!("if a: pass\n{}", "elif a: pass\n".repeat(1000))), TOO_LONG);
}

#[test]
fn programs_that_do_not_end_or_multiply_values() {
    assert_stopped(&typescript(&format!("let a = 'x';{}", "a = a + a;".repeat(99))), TOO_LONG);
    assert_stopped(&python(&format!("a = 'x'\n{}", "a = f'{a}{a}'\n".repeat(99))), TOO_LONG);
    assert_stopped(&typescript("function f() { return f(); }\nconst a = f();"), UNKNOWN);
    assert_stopped(&typescript("let a = []; while (true) { a.push(a); }"), UNKNOWN);
    assert_stopped(&python("a = ''\nfor b in range(999999999): a += 'x' * 10**12"), UNKNOWN);
    let resource = "a: {type: 'kubernetes:yaml/v2:ConfigGroup', properties: {yaml: '${a70}'}}";
    let variables = numbered(70, "  a¶: '${a§}${a§}'\n");
    let start = "x".repeat(1000);
    let program = format!("name: a\nruntime: yaml\nresources:\n  {resource}\nvariables:\n  a0: {start}\n{variables}");
    assert_stopped(&format!("//- /Pulumi.yaml\n{program}"), UNKNOWN);
}

#[test]
fn a_program_with_too_many_resources() {
    let loops = "for b in range(999):\n  for c in range(21):\n    k8s.core.v1.Namespace(f'{b}-{c}')";
    assert_stopped(&python(loops), "too many resources");
}

#[test]
fn only_the_first_eight_stacks_are_checked() {
    let with_fault_in = |faulty: usize| {
        let stack =
            |it| format!("//- /Pulumi.s{it}.yaml\nconfig: {{a:name: {}}}\n", if it == faulty { "A_B" } else { "a" });
        let program = "//- /Pulumi.yaml\nname: a\nruntime: yaml\nconfig: {name: {type: string}}\nresources:\n  \
            a: {type: 'kubernetes:core/v1:Namespace', properties: {metadata: {name: '${name}'}}}\n";
        check(&Project::new(&(String::from_iter((1..=9).map(stack)) + program)))
    };
    assert!(with_fault_in(8).contains("metadata.name"));
    assert_eq!(with_fault_in(9), "");
}
