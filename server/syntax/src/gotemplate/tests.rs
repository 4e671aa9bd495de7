use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::FileId;

fn parsed(source: &str) -> Template {
    parse(Text::verbatim(source, Span::new(FileId(0), 0..source.len())))
}

#[test]
fn accepts_all_of_the_syntax() {
    let template = parsed(
        r#"{{/* a }} */}}{{- /* b */ -}} {{ define "d" }}{{ . }}{{ end }}{{ block `b` .a }}x{{ end }}
        {{ range $i,$v := .l }}{{ if $v }}{{ break }}{{ else if $i }}{{ continue }}{{ end }}{{ else }}-{{ end }}
        {{ with $x:=(f 1 -2 0x1F 1e-3 .5 'a' '\n' "\"}}\u00e9" nil).a.b|g }}{{ $x = $.y }}{{ else with .z }}{{ end }}
        {{ template "d" }}{{-3}}{{ f
           .a | }}"#,
    );
    assert_eq!(template.error, None);
    assert_eq!(template.defines.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>(), ["d", "b"]);
}

#[test]
fn an_error_names_its_cause_and_its_action() {
    for (source, place, cause) in [
        ("a\n{{ if .x }}\nb", "{{ if .x", "no `end`"),
        ("{{ .a }}{{ end }}", "{{ end }}", "closes nothing"),
        ("{{ .a }\nb: 1", "{{ .a", "`}` is not expected"),
        ("{{ .Values.a-b }}", "{{ .Values.a", "`-` is not expected"),
        ("{{ if 1 }}{{ $a := 1 }}{{ end }}{{ $a }}", "{{ $a", "`$a` is not defined"),
        ("{{ f 'ab' }}", "{{ f 'ab'", "double quotes"),
        (r#"{{ f "\." }}"#, r#"{{ f "\"#, "escape"),
        ("{{/* a */ }}", "{{/* a */", "must end with"),
        ("{{ break }}", "{{ break", "outside a `range`"),
        ("{{ (f }}", "{{ (f", "has no `)`"),
        ("{{ if }}{{ end }}", "{{ if", "missing"),
    ] {
        let error = parsed(source).error.expect(source);
        assert_eq!(&source[error.span.range()], place);
        assert!(error.message.contains(cause), "{source}: {}", error.message);
    }
}

#[test]
fn refuses_deep_nesting() {
    for source in ["{{ if 1 }}".repeat(100_000), format!("{{{{ {}", "(".repeat(100_000))] {
        assert!(parsed(&source).error.unwrap().message.contains("nested"));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn any_text_parses_or_has_an_error_inside_it(
        source in
            r#"(\{\{|\{\{- | -\}\}|\}\}|if |else|end|range |define |/\*|\*/|:=|\\x|\\u|[ \n$.,|()"'`\\aé1e+-]){0,24}"#
    ) {
        if let Some(error) = parsed(&source).error {
            prop_assert!(source.get(error.span.range()).is_some_and(|place| place.starts_with("{{")), "{error:?}");
        }
    }
}
