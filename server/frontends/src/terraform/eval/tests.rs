use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

use kubestage_syntax::{Files, MemoryFileSystem, Reader, hcl};
use proptest::prelude::*;

use super::*;
use crate::{Context, Settings};

/// Expressions that need no files, and their values as JSON. A test checks the values against Terraform.
const KNOWN: &[(&str, &str)] = &[
    ("1 + 2 * 3 - -4 % 3", "8"),
    (r#"!("a" == "b") && 3 / 2 >= "1.5""#, "true"),
    (r#"[for k, v in { b = 1, a = 2 } : "${k}=${v}" if v > 0]"#, r#"["a=2","b=1"]"#),
    (r#"{ for s in ["ab", "ac", "b"] : substr(s, 0, 1) => s... }"#, r#"{"a":["ab","ac"],"b":["b"]}"#),
    (r#"[for k, v in toset(["b", "a", "b"]) : k]"#, r#"["a","b"]"#),
    ("[{ a = [1, 2] }, { a = [3] }][*].a[0]", "[1,3]"),
    ("[{ a = [1, 2] }, { a = [3] }].*.a[0]", "[1,2]"),
    (r#""%{ for x in [1, 2] ~} <${x}> %{~ endfor }%{ if false }a%{ else }b%{ endif }""#, r#""<1><2>b""#),
    (
        r#"[try({}.a, [][0], "c"), can({ a = null }.a), can(regex("x", "y")), lookup({}, "k", 1)]"#,
        r#"["c",true,false,1]"#,
    ),
    ("merge({ a = 1, b = 1 }, null, [{ b = 2 }, { c = 3 }][0])", r#"{"a":1,"b":2}"#),
    ("merge([{ a = 1 }, { b = 2 }]...)", r#"{"a":1,"b":2}"#),
    (
        r#"[flatten([[1, [2]], [], 3]), concat([1], [2]), compact(["a", "", null]), distinct([1, 1, 2])]"#,
        r#"[[1,2,3],[1,2],["a"],[1,2]]"#,
    ),
    (
        r#"[element(["a", "b"], 3), index(["a", "b"], "b"), length("é€"), one([]), slice([1, 2, 3], 1, 2)]"#,
        r#"["b",1,2,null,[2]]"#,
    ),
    (
        r#"[keys({ b = 1, a = 2 }), values({ b = 1, a = 2 }), zipmap(["a"], [1]), range(3, 0)]"#,
        r#"[["a","b"],[2,1],{"a":1},[3,2,1]]"#,
    ),
    (
        r#"[coalesce("", null, "a"), coalescelist([], [1]), contains([1], "1"), alltrue([]),
            anytrue([false, "true"])]"#,
        r#"["a",[1],false,true,true]"#,
    ),
    (
        r#"[setsubtract(["a", "b"], ["a"]), setunion(["b"], ["a"]), setproduct(["a"], [1, 2])]"#,
        r#"[["b"],["a","b"],[["a",1],["a",2]]]"#,
    ),
    (
        r#"[split(",", "a,,b"), split("", "ab"), join("-", [1, "b"], ["c"]), indent(2, "a\nb")]"#,
        r#"[["a","","b"],["a","b"],"1-b-c","a\n  b"]"#,
    ),
    (
        r#"[replace("a.b", ".", "-"), replace("v1.2", "/v(\\d)/", "$1!"), regexall("[a-z](\\d)", "a1b2")]"#,
        r#"["a-b","1!.2",[["1"],["2"]]]"#,
    ),
    (
        r#"[trim("-a-", "-"), trimprefix("v1", "v"), chomp("a\r\n"), title("ab-cd e"), substr("abc", -2, -1)]"#,
        r#"["a","1","a","Ab-Cd E","bc"]"#,
    ),
    (r#"[format("%s:%d%% %q", "a", 1, "b"), formatlist("%s-%s", ["a", "b"], "x")]"#, r#"["a:1% \"b\"",["a-x","b-x"]]"#),
    (
        r#"[basename("a/b.yaml"), dirname("a/b/c"), dirname("c"), base64decode(base64encode("é"))]"#,
        r#"["b.yaml","a/b",".","é"]"#,
    ),
    (
        r#"yamlencode({ b = [{ d = 1, c = [] }, [true]], a = { x = null } })"#,
        r#""\"a\":\n  \"x\": null\n\"b\":\n- \"c\": []\n  \"d\": 1\n- - true\n""#,
    ),
    (
        r#"[yamldecode("a: [yes, 0x10, '1']"), jsondecode(jsonencode({ b = 1.5, a = "\n" }))]"#,
        r#"[{"a":[true,16,"1"]},{"a":"\n","b":1.5}]"#,
    ),
    (
        r#"[tostring(true), tonumber("2"), tobool("false"), max(1, 2), ceil(1.2), sum([1, 2]), sort(["b", "a"])]"#,
        r#"["true",2,false,2,2,3,["a","b"]]"#,
    ),
    (
        r#"[tomap({ a = 1, b = "x" }), tomap({ a = 1 }), tolist([true, "a"]), toset([1, "1"]), distinct([1, "a"])]"#,
        r#"[{"a":"1","b":"x"},{"a":1},["true","a"],["1"],["1","a"]]"#,
    ),
    (
        r#"[coalesce(1, "a"), coalesce(1, 2), compact([1]), sort([2, 1]), base64encode(1)]"#,
        r#"["1",1,["1"],["1","2"],"MQ=="]"#,
    ),
    (
        r#"[true ? 1 : "a", false ? "a${1}" : 1, true ? 1 : null,
            true ? { a = 1, b = "x" } : {}, true ? [1, "a"] : []]"#,
        r#"["1","1",1,{"a":"1","b":"x"},["1","a"]]"#,
    ),
];

/// `opaque` is a value that we cannot work out, and `late` one that Terraform learns while applying.
fn evaluate(source: &str) -> Value {
    let fixture = format!("//- /main.tf\nx = {source}\n//- /self.tftpl\n${{templatefile(\"self.tftpl\", {{}})}}");
    let files = Files::new(Arc::new(MemoryFileSystem::from_fixture(&fixture)));
    let reader = Reader::new(&files);
    let cx = Context { reader: &reader, settings: &Settings::default() };
    let session = Session::new(&cx, Path::new("/"), false);
    let parsed = hcl::parse_file(&reader.read(Path::new("/main.tf")).unwrap());
    let unknown = Value::unknown(Span::default());
    let late = unknown.clone().delayed(Some(session.late(Cause { source: None, read_at: None })));
    let Some(expr) = parsed.body.expr("x") else { panic!("{source}: {:?}", parsed.error) };
    Evaluator::new(&session, &()).with([("opaque".into(), unknown), ("late".into(), late)], |it| it.eval(expr))
}

#[test]
fn known_expressions_have_their_values() {
    for (source, expected) in KNOWN {
        assert_eq!(evaluate(source).to_json(), serde_json::from_str(expected).ok(), "{source}");
    }
}

#[test]
#[ignore = "needs terraform"]
fn terraform_agrees_with_those_values() {
    let folder = tempfile::tempdir().unwrap();
    let mut console = Command::new("terraform");
    let mut console =
        console.arg("console").current_dir(&folder).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let all: Vec<&str> = KNOWN.iter().map(|(source, _)| *source).collect();
    writeln!(console.stdin.take().unwrap(), "jsonencode([{}])", all.join(", ").replace('\n', " ")).unwrap();
    let json: String = serde_json::from_slice(&console.wait_with_output().unwrap().stdout).unwrap();
    for ((source, expected), actual) in KNOWN.iter().zip(serde_json::from_str::<Vec<serde_json::Value>>(&json).unwrap())
    {
        assert_eq!(Some(actual), serde_json::from_str(expected).ok(), "{source}");
    }
}

#[test]
fn an_unknown_part_does_not_hide_the_kind() {
    for source in [
        r#"yamldecode("kind: A\nname: ${opaque}-x\n${opaque}\n")"#,
        r#"yamldecode("kind: A\n%{ if opaque }b: 1\n%{ endif }%{ for x in opaque }c: ${x}\n%{ endfor }")"#,
        r#"yamldecode(yamlencode(merge({ kind = "A", b = late }, opaque)))"#,
        r#"opaque ? { kind = "A", b = 1 } : { kind = "A", c = 2 }"#,
        r#"[for x in opaque : { kind = "A", b = x.c }][0]"#,
        r#"{ a = { kind = "A" }, b = { kind = "A" } }[opaque]"#,
        r#"yamldecode(split("---", replace("x: 1\n---\nkind: B\nb: ${opaque}", "B", "A"))[1])"#,
        r#"{ kind = "A", b = {}.missing, c = nosuchfunction(1) }"#,
    ] {
        assert_eq!(evaluate(source).str_at(&["kind"]), Some("A"), "{source}");
    }
}

#[test]
fn lateness_spreads_as_in_terraform() {
    for (source, is_late) in [
        (r#"yamldecode("a: ${late}")"#, true),
        (r#"yamldecode("a: ${opaque}")"#, false),
        ("yamldecode(yamlencode({ a = [late] })).a", true),
        ("merge({ a = 1 }, late)", true),
        ("merge({ a = 1 }, { b = late })", false),
        ("length([late])", false),
        ("length(toset([late]))", true),
        ("[for x in [late] : x]", false),
        (r#"{ for x in [late] : x => 1 }"#, true),
        ("true ? 1 : late", false),
        ("late ? 1 : 1", true),
        ("late != null", false),
        (r#"[lookup({ a = 1 }, "a", late), coalesce("a", late)][0]"#, false),
        (r#""%{ if false }${late}%{ endif }""#, false),
        ("timestamp()", true),
        ("plantimestamp()", false),
    ] {
        assert_eq!(evaluate(source).late.is_some(), is_late, "{source}");
    }
}

#[test]
fn runaway_work_ends_in_an_unknown() {
    let explosive = "[for a in range(1000) : [for b in range(1000) : [for c in range(1000) : c]]]";
    let recursive = r#"templatefile("self.tftpl", {})"#;
    let worker = std::thread::Builder::new().stack_size(256 << 20);
    let ends_unknown = move || [explosive, recursive].map(|source| !evaluate(source).is_fully_known());
    assert_eq!(worker.spawn(ends_unknown).unwrap().join().unwrap(), [true, true]);
}

fn expressions() -> impl Strategy<Value = String> {
    let leaves =
        ["0", "-1", "1.5", "true", "null", "opaque", "late", r#""""#, r#""é%s/(/""#, r#""a: [${opaque}""#, "[]", "{}"];
    let functions = KNOWN
        .iter()
        .flat_map(|(source, _)| source.split('('))
        .filter_map(|it| it.rsplit(|it: char| !it.is_alphanumeric()).next());
    let functions: Vec<&str> =
        functions.filter(|name| name.len() > 2).chain(["fileset", "templatestring", "file"]).collect();
    prop::sample::select(leaves.to_vec()).prop_map(String::from).prop_recursive(4, 24, 3, move |inner| {
        let forms = [
            "[A, B]",
            "{ k = A, (C) = B }",
            "(A)[B]",
            "(A)[*].k",
            "(A) ? B : C",
            "(A) % (B)",
            "[for k, v in A : v if B]",
            r#""${A}%{ for v in B }${v}%{ endfor }""#,
        ];
        let parts = prop::collection::vec(inner, 3);
        let filled = |(form, parts): (&str, Vec<String>)| {
            form.replace('A', &parts[0]).replace('B', &parts[1]).replace('C', &parts[2])
        };
        prop_oneof![
            (prop::sample::select(forms.to_vec()), parts.clone()).prop_map(filled),
            (prop::sample::select(functions.clone()), parts, 0..4usize)
                .prop_map(|(name, parts, count)| format!("{name}({})", parts[..count].join(", "))),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: prop::test_runner::RngSeed::Fixed(3),
        ..Default::default()
    })]

    #[test]
    fn any_expression_has_a_value_that_is_late_only_with_a_cause(source in expressions()) {
        prop_assert!(deep_late(&evaluate(&source)).is_none() || source.contains("late"));
    }
}
