use crate::Sending;
use crate::schema::tests::custom;

const FIELDS: &str = "name: {type: string}, my_f: {type: integer, default: 2}, namespace: {type: string},
    absent: {type: string}, hidden: {type: string}, ratio: {type: number}, wait: {type: string, format: duration},
    tags: {type: array, items: {type: string}, x-kubernetes-list-type: set},
    sizes: {type: object, additionalProperties: {type: integer}}";
const SPEC: &str = "{name: café, namespace: a, hidden: §, ratio: 1, wait: 90m, tags: [b, a], sizes: {s: 1, m: 2}}";

fn faults(rule: &str) -> Vec<String> {
    let schema = format!("{{type: object, properties: {{{FIELDS}}}, x-kubernetes-validations: [{{rule: {rule:?}}}]}}");
    custom(&schema, SPEC, Sending::CREATE)
}

#[test]
fn true_rules_pass_and_their_negations_fail() {
    let truths = [
        "self.name.size() == 4 && self.name.substring(3) == 'é' && self.name.indexOf('é') == 3",
        "self.my_f == 2 && has(self.namespace) && has(self.__namespace__) && !has(self.absent)",
        "self.ratio / 2.0 == 0.5 && self.wait == duration('1.5h') && self.wait.getMinutes() == 90",
        "self.tags == ['a', 'b'] && 'a' in self.tags && 'm' in self.sizes && self.sizes['s'] == 1",
        "self.tags.map(t, t + t).filter(t, t != 'aa') == ['bb'] && self.tags.exists_one(t, t == 'a')",
        "self.sizes.all(k, v, v > 0) && self.sizes.exists(k, k == 's') && self.tags.transformList(i, t, i) == [0, 1]",
        "self.?absent.orValue('x') == 'x' && self.sizes[?'s'].optMap(n, n + 1).value() == 2",
        "self.absent == 'x' || true",
        "self.hidden == 'x' || true",
        "type(self.my_f) == int && int('12') % 5 == 2 && [3, 1].min() == 1 && 'a,b'.split(',').join('-') == 'a-b'",
        "quantity('1Gi').isGreaterThan(quantity('1G')) && !isQuantity('1GB')",
        "quantity('1k').add(1).asInteger() == 1001",
        "cidr('10.0.0.0/8').containsCIDR('10.1.0.0/16') && ip('::1').isLoopback() && !isIP('1.2.3.04')",
        "url('https://a.example:8/p?q').getHostname() == 'a.example' && !isURL('a.example')",
        "semver('1.2.0-rc.1').isLessThan(semver('1.2.0')) && format.dns1035Label().validate('1a').hasValue()",
        "timestamp('2024-03-01T00:00:00Z') - duration('1h') < timestamp('2024-02-29T23:30:00Z')",
    ];
    for rule in truths {
        assert!(faults(rule).is_empty(), "{rule}");
        assert!(faults(&format!("!({rule})")).concat().contains("breaks a rule"), "{rule}");
    }
}

#[test]
fn a_rule_that_errs_fails() {
    for rule in ["self.absent == 'x'", "self.tags[2] == 'a'", "1 / (self.my_f - 2) == 0", "int(self.name) > 0"] {
        assert!(faults(rule).concat().contains("fail: "), "{rule}");
    }
}

#[test]
fn a_rule_that_cannot_be_judged_is_skipped() {
    let ten = "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]";
    let endless = format!("{}true{}", format!("{ten}.all(i, ").repeat(12), ")".repeat(12));
    let rules = [
        "has(self.hidden)",
        "self.hidden == 'x' || self.absent == 'x'",
        "self.name.novel()",
        "self.name != oldSelf.name",
        "self.name ==",
        &endless,
    ];
    for rule in rules {
        assert!(faults(rule).is_empty() && faults(&format!("!({rule})")).is_empty(), "{rule}");
    }
}
