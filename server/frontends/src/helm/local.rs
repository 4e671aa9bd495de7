//! Charts on disk. A render is kept across edits that only move the text which the release is declared in.

use std::cell::RefCell;

use kubestage_kinds::catalog::Truth;
use kubestage_model::{Provided, Withheld};
use kubestage_syntax::{FileId, Span, SyntaxError, Value};

use super::engine::{self, Absent, Input, Output};
use super::package::Origin;
use super::{Manifest, Release, Rendered, TEMPLATE_TIMING, package};
use crate::Context;

/// Each span of the caller is replaced by the start of a file of its own, numbered from here.
const FIRST_STAND_IN: u32 = 1 << 31;

struct Memo {
    output: Output,
    /// For each manifest, whether it has a stand-in. Large CRDs seldom do.
    has_stand_ins: Vec<bool>,
}

/// The error says why the chart cannot be loaded.
pub(super) fn render(origin: Origin, release: &Release, prefix: &str, cx: &Context) -> Result<Rendered, String> {
    let originals = RefCell::new(Vec::new());
    let stand_in = |span: Span| {
        originals.borrow_mut().push(span);
        Span::new(FileId(FIRST_STAND_IN + originals.borrow().len() as u32 - 1), 0..span.len())
    };
    let span = stand_in(release.span);
    let [name, namespace, values] =
        [&release.name, &release.namespace, &release.values].map(|it| it.respanned(&stand_in));
    let input = Input { name, namespace, values, skips_crds: release.skip_crds.is_some() };
    let memo = cx.memo((origin, span, &input), |cx| {
        let package = package::load(origin, span, cx.reader);
        let output = engine::render(package.as_ref().as_ref().map_err(String::clone)?, &input, cx);
        let has_stand_ins = output.manifests.iter().map(|it| has_stand_ins(&it.value)).collect();
        Ok::<_, String>(Memo { output, has_stand_ins })
    });
    let originals = originals.into_inner();
    let restore = |span: Span| match span.file.0.checked_sub(FIRST_STAND_IN).map(|it| originals.get(it as usize)) {
        Some(Some(original)) => Span { file: original.file, ..span.shifted(original.start.into()) },
        Some(None) => release.span,
        None => span,
    };
    Ok(Result::as_ref(&memo).map_err(String::clone)?.rendered(release, prefix, &restore, cx))
}

fn has_stand_ins(value: &Value) -> bool {
    let is_stand_in = |span: Span| span.file.0 >= FIRST_STAND_IN;
    value.find(&|it| is_stand_in(it.span) || it.entries().iter().any(|entry| is_stand_in(entry.key_span))).is_some()
}

impl Memo {
    fn rendered(&self, release: &Release, prefix: &str, restore: &impl Fn(Span) -> Span, cx: &Context) -> Rendered {
        let Output { manifests, switched_off, absent, failures, errors } = &self.output;
        let mut rendered = Rendered::default();
        let restored = |manifest: &Manifest, has_stand_ins: bool| match has_stand_ins {
            true => Manifest { value: manifest.value.respanned(restore), ..*manifest },
            false => manifest.clone(),
        };
        let is_skipped = |manifest: &Manifest| manifest.is_in_crds_folder && release.skip_crds.is_some();
        let withheld = |manifest: &Manifest, switches| {
            let withheld = release.withholds(manifest.definition()?.into(), switches, prefix, is_skipped(manifest));
            Some(Withheld { is_certain: manifest.is_certain && !release.values.open, ..withheld })
        };
        for manifest in manifests.iter().zip(&self.has_stand_ins).map(|(it, has)| restored(it, *has)) {
            if is_skipped(&manifest) {
                rendered.rest.withheld.extend(withheld(&manifest, Vec::new()));
            } else {
                rendered.manifests.push(manifest);
            }
        }
        for off in switched_off {
            let manifest = restored(&off.manifest, has_stand_ins(&off.manifest.value));
            rendered.rest.withheld.extend(withheld(&manifest, off.switches.clone()));
        }
        for failure in failures {
            let reason = format!("the chart could not be rendered: {}", failure.reason);
            rendered.rest.add_unevaluated(restore(failure.span), reason, TEMPLATE_TIMING);
        }
        rendered.rest.errors.extend(errors.iter().map(|it| SyntaxError { span: restore(it.span), ..it.clone() }));
        absent.iter().for_each(|dependency| add_absent(&mut rendered, dependency, release, restore, cx));
        rendered
    }
}

fn add_absent(
    rendered: &mut Rendered,
    absent: &Absent,
    parent: &Release,
    restore: &impl Fn(Span) -> Span,
    cx: &Context,
) {
    let (values, span) = (absent.values.respanned(restore), restore(absent.span));
    let release = Release { chart: absent.chart.clone(), values, span, ..parent.clone() };
    let mut own = super::render_in_steps(&release, &absent.prefix, cx);
    if absent.is_on == Truth::No {
        rendered.rest.downloads.extend(own.rest.downloads);
        let definitions = own.manifests.iter().filter_map(|it| Some(Provided::Kind(it.definition()?.into())));
        let switches: Vec<_> = absent.switches.iter().map(|path| (path.clone(), true)).collect();
        for provided in own.rest.provisions.into_iter().map(|it| it.what).chain(definitions) {
            if let Provided::Kind(definition) = provided {
                rendered.rest.withheld.push(parent.withholds(definition, switches.clone(), "", false));
            }
        }
        return;
    }
    if absent.is_on == Truth::Maybe {
        own.rest.make_uncertain();
        own.manifests.iter_mut().for_each(|manifest| manifest.is_certain = false);
    }
    rendered.manifests.extend(own.manifests);
    rendered.rest.append(own.rest);
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use kubestage_syntax::{Files, MemoryFileSystem, Reader};

    use super::super::{Chart, render, values};
    use super::*;

    #[test]
    fn a_release_that_moves_in_its_file_shares_the_render_and_gets_its_own_spans() {
        let chart = "//- /c/Chart.yaml\nname: c\n//- /c/templates/a.yaml\nkind: A\n---\nkind: {{ .Values.kind }}";
        let files = Files::new(Arc::new(MemoryFileSystem::from_fixture(chart)));
        let reader = Reader::new(&files);
        let [first, second] = [10, 500].map(|offset| {
            let span = Span::new(files.id("/main.tf".as_ref()), offset..offset + 3);
            let release = Release {
                chart: Chart::Local("/c".into()),
                name: Value::str("a", span),
                namespace: Value::null(span),
                values: values::set(&values::empty(span), "kind", Value::str("B", span)),
                skip_crds: None,
                create_namespace: false,
                span,
            };
            let manifests = render(&release, &Context { reader: &reader, settings: &Default::default() }).manifests;
            assert_eq!(manifests[1].value.get("kind").unwrap().span, span);
            manifests
        });
        assert!(std::ptr::eq(first[0].value.entries(), second[0].value.entries()));
    }
}
