//! Go's strings, characters and numbers.

use super::parser::{Parsed, Parser};
use crate::yaml::{Dialect, type_plain_scalar};
use crate::{Data, Symbol, Value, hole_symbol};

impl Parser<'_> {
    pub fn string(&mut self) -> Parsed<Value> {
        let start = self.offset;
        let string = if self.eat("`") {
            let raw = self.take_while(|it| it != '`');
            if !self.eat("`") {
                return Err(self.error("a raw string has no closing backtick"));
            }
            raw.replace('\r', "")
        } else {
            self.quoted('"')?
        };
        let span = self.text.span_of(start..self.offset);
        let has_holes = self.text.has_holes() && string.chars().any(|it| hole_symbol(it).is_some());
        Ok(if has_holes { Value::text(self.text.derived(&string, span), span) } else { Value::str(string, span) })
    }

    pub fn character(&mut self) -> Parsed<Value> {
        let start = self.offset;
        match self.quoted('\'')?.parse::<char>() {
            Ok(character) => Ok(Value::int(u32::from(character).into(), self.text.span_of(start..self.offset))),
            Err(_) => Err(self.error("single quotes hold one character, and a string needs double quotes")),
        }
    }

    pub fn number(&mut self) -> Parsed<Value> {
        let start = self.offset;
        self.offset += 1;
        let is_part = |it: char| it.is_ascii_alphanumeric() || matches!(it, '_' | '.');
        while self.take_while(is_part).ends_with(['e', 'E', 'p', 'P']) && (self.eat("-") || self.eat("+")) {}
        let number = &self.text.as_str()[start..self.offset];
        // Go's YAML library reads the usual numbers as Go does.
        let usual = |number| type_plain_scalar(number, Dialect::Kustomize);
        let imaginary = || usual(number.strip_suffix('i')?).map(|_| Data::Unknown(Symbol::ANONYMOUS));
        match usual(number).or_else(|| hexadecimal_float(number).map(Data::Float)).or_else(imaginary) {
            Some(number) => Ok(Value::new(number, self.text.span_of(start..self.offset))),
            None => Err(self.error("a number is malformed")),
        }
    }

    fn quoted(&mut self, quote: char) -> Parsed<String> {
        self.offset += 1;
        let mut bytes = Vec::new();
        loop {
            bytes.extend(self.take_while(|it| it != quote && it != '\\' && it != '\n').bytes());
            if self.rest().starts_with(quote) {
                self.offset += 1;
                return Ok(String::from_utf8_lossy(&bytes).into_owned());
            }
            if !self.eat("\\") {
                return Err(self.error("a string has no closing quote"));
            }
            self.escape(quote, &mut bytes).ok_or_else(|| self.error("a string has an escape that Go does not know"))?;
        }
    }

    fn escape(&mut self, quote: char, bytes: &mut Vec<u8>) -> Option<()> {
        let rest = self.rest();
        let letter = rest.chars().next()?;
        let (digits, radix) = match letter {
            'x' => (1..3, 16),
            'u' => (1..5, 16),
            'U' => (1..9, 16),
            '0'..='7' => (0..3, 8),
            _ => {
                let control = "abfnrtv".find(letter).map(|position| b"\x07\x08\x0c\n\r\t\x0b"[position]);
                bytes.push(control.or((letter == quote || letter == '\\').then_some(letter as u8))?);
                self.offset += 1;
                return Some(());
            }
        };
        let code = u32::from_str_radix(rest.get(digits.clone())?, radix).ok()?;
        match letter {
            'u' | 'U' => bytes.extend(char::from_u32(code)?.encode_utf8(&mut [0; 4]).bytes()),
            _ => bytes.push(code.try_into().ok()?),
        }
        self.offset += digits.end;
        Some(())
    }
}

/// Such as `0x1.8p10`.
fn hexadecimal_float(number: &str) -> Option<f64> {
    let sign = if number.starts_with('-') { -1.0 } else { 1.0 };
    let number = number.trim_start_matches(['+', '-']).to_ascii_lowercase().replace('_', "");
    let (digits, exponent) = number.strip_prefix("0x")?.split_once('p')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()? as f64;
    Some(sign * mantissa * (exponent.parse::<f64>().ok()? - 4.0 * fraction.len() as f64).exp2())
}
