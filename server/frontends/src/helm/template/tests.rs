use kubestage_syntax::yaml::{self, Dialect};
use kubestage_syntax::{Entry, FileId, Files, MemoryFileSystem, hole_symbol};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// The output with `?` for each hole, and the reason of the failure. `.u` is `unknown` if that is given.
fn run(source: &str, unknown: Option<&str>) -> (String, Option<String>) {
    let files = Files::new(Arc::new(MemoryFileSystem::default()));
    let reader = Reader::new(&files);
    let span = Span::new(FileId(0), 0..source.len());
    let parse = |text: &str| yaml::parse(&Text::computed(text, span), Dialect::Kubectl).remove(0).value;
    let values = parse("{s: text, n: 2, l: [a, b], m: {k: v}}");
    let values = values.with_entry(Entry::new("u", unknown.map_or(Value::unknown(span), parse)));
    let mut evaluator = Evaluator::new(&reader);
    let template = Arc::new(gotemplate::parse(Text::verbatim(source, span)));
    evaluator.add("test", &template);
    // A small budget keeps the tests of the limit quick.
    evaluator.state.spend(WORK - 30_000);
    let text = evaluator.render(&template, &Datum::exact(&values));
    (text.as_str().replace(|it| hole_symbol(it).is_some(), "?"), evaluator.failure.take().map(|it| it.reason))
}

#[test]
fn an_unknown_hides_only_what_it_decides() {
    for (source, expected) in [
        ("a: {{ .u | quote }}-{{ .s }}", "a: \"?\"-text"),
        ("{{ lookup \"v1\" \"Secret\" \"a\" \"b\" }} {{ randAlphaNum 8 }} {{ sha256sum .s }}", "? ? ?"),
        ("{{ if .u }}same{{ else }}same{{ end }} {{ if .u }}a{{ else }}b{{ end }}", "same ?"),
        ("{{ if and .u false }}a{{ end }}{{ if or .u true }}b{{ end }}{{ or .u .s }}", "b?"),
        ("a: 1{{- if .u }}\nb: 2{{- end }}\nc: 3", "a: 1\n?\nc: 3"),
        ("a:{{ if .u }}\n  new:{{ else }}\n  old:{{ end }}\n    name: x\n  b: 1", "a:\n  ?\n  b: 1"),
        ("{{ $a := 1 }}{{ $b := 1 }}{{ if .u }}{{ $a = 2 }}{{ end }}{{ $a }}{{ $b }}", "?1"),
        ("{{ if .u }}{{ $_ := set .m \"x\" 1 }}{{ end }}{{ .m.k }}{{ hasKey .m \"x\" }}", "v?"),
        ("{{ $_ := merge .m .u }}{{ .m.k }}{{ .m.other }}", "v?"),
        ("{{ range .l }}{{ if $.u }}{{ break }}{{ end }}{{ . }}{{ end }}", "?"),
        ("{{ if .u }}{{ fail \"no\" }}{{ end }}ok", "ok"),
        (
            "{{ define \"r\" }}{{ if . }}{{ template \"r\" .a }}{{ template \"r\" .b }}{{ end }}{{ end }}\
             {{ template \"r\" .u }}",
            "?",
        ),
        ("{{ range .u }}\n---\napiVersion: v1\nkind: A{{ end }}", "\n---\napiVersion: v1\n#?\nkind: A"),
    ] {
        assert_eq!(run(source, None), (expected.into(), None), "{source}");
    }
}

#[test]
fn runaway_templates_are_stopped() {
    let doubled = |start: &str, step: &str, end: &str| {
        format!("{{{{ $a := {start} }}}}{{{{ range until 99 }}}}{{{{ $a = {step} }}}}{{{{ end }}}}{{{{ {end} }}}}")
    };
    for source in [
        "{{ define \"r\" }}{{ include \"r\" . }}{{ include \"r\" . }}{{ end }}{{ include \"r\" . }}".into(),
        "{{ $d := dict \"t\" \"{{ tpl .t . }}\" }}{{ tpl $d.t $d }}".into(),
        "{{ $l := until 9999 }}{{ range $l }}{{ range $l }}{{ range $l }}{{ end }}{{ end }}{{ end }}".into(),
        doubled("\"a\"", "print $a $a", "$a"),
        doubled("list 1", "concat $a $a", "$a"),
        doubled("list", "list $a $a", "toYaml $a"),
        "{{ $_ := set .m \"a\" .m }}{{ $_ := set .m \"b\" .m }}{{ deepCopy .m }}".into(),
        "{{ until 999999999999 }}{{ repeat 999999999999 .s }}".into(),
    ] {
        let (text, failure) = run(&source, None);
        assert!(failure.is_some() || text.chars().all(|it| it == '?'), "{source}");
    }
}

fn expression() -> impl Strategy<Value = String> {
    let atoms = r#". .u .u .u .s .n .l .m .absent $v nil 0 1 -1 true false "" "é" "k" "%s" "a,b" 9223372036854775807"#;
    let names = "and or not eq ne lt default coalesce ternary empty quote indent trunc substr replace printf print \
        join splitList splitn trimSuffix repeat list append concat first has uniq slice chunk len index dict get set \
        unset hasKey keys pick dig merge mergeOverwrite deepCopy add div mod round untilStep toYaml fromYaml toJson \
        regexFindAll semverCompare kindIs tpl required title snakecase dir sortAlpha compact without toString";
    let words = |words: &str| prop::sample::select(words.split_whitespace().map(str::to_owned).collect::<Vec<_>>());
    words(atoms).prop_recursive(3, 12, 3, move |inner| {
        (words(names), prop::collection::vec(inner, 1..4))
            .prop_map(|(name, rest)| format!("({name} {})", rest.join(" ")))
    })
}

fn template() -> impl Strategy<Value = String> {
    let leaf = (0..3, expression()).prop_map(|(form, it)| match form {
        0 => format!("{{{{ $v = {it} }}}}"),
        _ => format!("<{{{{ {it} }}}}>"),
    });
    leaf.prop_recursive(3, 10, 3, |inner| {
        (prop::sample::select(vec!["if", "with", "range"]), expression(), inner.clone(), inner.clone(), inner).prop_map(
            |(keyword, test, a, b, c)| format!("{{{{ {keyword} {test} }}}}{a}{{{{ else }}}}{b}{{{{ end }}}}{c}"),
        )
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    /// Whatever the unknown turns out to be, the text around the holes is what it was said to be.
    #[test]
    fn what_is_known_holds_for_every_value_of_the_unknown(body in template()) {
        let source = format!("{{{{ $v := 1 }}}}{body}<{{{{ $v }}}}{{{{ .m.k }}}}>");
        let (partial, _) = run(&source, None);
        for value in ["false", "true", "''", "k", "3", "[]", "[a]", "{k: w}"] {
            let (whole, failure) = run(&source, Some(value));
            let pattern = partial.split('?').map(regex::escape).collect::<Vec<_>>().join(".*");
            let is_exempt = failure.is_some() || whole.contains('?') || partial.contains('\n') || partial == whole;
            prop_assert!(
                is_exempt || regex::Regex::new(&format!("(?s)^{pattern}$")).unwrap().is_match(&whole),
                "{value}: {partial} against {whole}"
            );
        }
    }
}
