//! Splits a script into tokens. Indentation means nothing.

use num_bigint::BigInt;
use pkg_document::{Diagnostic, Origin, Str};

use super::Script;
use crate::{Result, Value, fail};

#[derive(Clone)]
pub(super) enum Token {
    Name(Str),
    Literal(Value),
    /// A keyword or punctuation.
    Symbol(&'static str),
    Instruction(u32),
    Newline,
    End,
}

/// How many tokens one script may hold. They take tens of times its size.
const MAX_TOKENS: usize = 4_000_000;
/// About how much memory the syntax tree takes for each token.
const TOKEN_BYTES: usize = 40;

const KEYWORDS: [&str; 16] = [
    "and", "break", "continue", "def", "elif", "else", "for", "if", "in", "lambda", "load", "not", "or", "pass",
    "return", "while",
];

/// Longer symbols come before their prefixes.
const PUNCTUATION: [&str; 41] = [
    "(", ")", ",", ".", ":", "[", "]", "{", "}", ";", "~", "==", "=", "!=", "//=", "//", "/=", "/", "<<=", "<<", "<=",
    "<", ">>=", ">>", ">=", ">", "**", "*=", "*", "+=", "+", "-=", "-", "%=", "%", "&=", "&", "|=", "|", "^=", "^",
];

pub(super) fn tokenize(script: &Script) -> Result<Vec<(Token, Origin)>> {
    let mut lexer = Lexer { script, rest: &script.text, brackets: Vec::new() };
    let (mut tokens, mut piece) = (Vec::with_capacity((script.text.len() / 4).min(1 << 20)), 0);
    loop {
        lexer.skip_blanks();
        let at = script.origin(lexer.offset(), &mut piece);
        match lexer.token(at).map_err(|error| error.or_at(at))? {
            Token::Newline if matches!(tokens.last(), None | Some((Token::Newline, _))) => {}
            Token::End => {
                tokens.push((Token::End, at));
                let counted = pkg_document::Budget::current().allocate(tokens.len() * TOKEN_BYTES);
                return counted.map(|()| tokens).map_err(|error| error.at(at));
            }
            _ if tokens.len() == MAX_TOKENS => {
                let message = format!("the code is past the limit of {MAX_TOKENS} tokens");
                return Err(Diagnostic::error(message).at(at).without_excerpt());
            }
            token => tokens.push((token, at)),
        }
    }
}

struct Lexer<'a> {
    script: &'a Script,
    rest: &'a str,
    brackets: Vec<Origin>,
}

impl<'a> Lexer<'a> {
    fn offset(&self) -> usize {
        self.script.text.len() - self.rest.len()
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()))
    }

    fn skip_blanks(&mut self) {
        loop {
            match self.rest.as_bytes() {
                [b' ' | b'\t' | b'\r', ..] => self.take(1),
                [b'\n', ..] if !self.brackets.is_empty() => self.take(1),
                [b'\\', b'\n', ..] => self.take(2),
                [b'#', ..] => self.take_while(|c| c != '\n'),
                _ => return,
            };
        }
    }

    fn token(&mut self, at: Origin) -> Result<Token> {
        let instruction = self.rest.starts_with('$').then(|| self.script.instruction_at(self.offset())).flatten();
        if let Some(&open) = self.brackets.last().filter(|_| instruction.is_some() || self.rest.is_empty()) {
            return Err(Diagnostic::error("this bracket is never closed").at(open));
        }
        if let Some(id) = instruction {
            self.take(1);
            return Ok(Token::Instruction(id));
        }
        match self.rest.as_bytes() {
            [] => Ok(Token::End),
            [b'\n', ..] => {
                self.take(1);
                Ok(Token::Newline)
            }
            [b'"' | b'\'', ..] => self.string(false),
            [b'r', b'"' | b'\'', ..] => {
                self.take(1);
                self.string(true)
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number(),
            _ if self.rest.starts_with(|c: char| c.is_alphabetic() || c == '_') => self.word(),
            _ => self.punctuation(at),
        }
    }

    fn word(&mut self) -> Result<Token> {
        let word = self.take_while(|c| c.is_alphanumeric() || c == '_');
        if word == "pass" {
            return fail("use of reserved keyword 'pass' is not allowed");
        }
        let keyword = KEYWORDS.iter().find(|keyword| **keyword == word);
        Ok(keyword.map_or_else(|| Token::Name(word.into()), |keyword| Token::Symbol(keyword)))
    }

    fn punctuation(&mut self, at: Origin) -> Result<Token> {
        let first = self.rest.as_bytes()[0];
        let Some(&symbol) =
            PUNCTUATION.iter().find(|symbol| symbol.as_bytes()[0] == first && self.rest.starts_with(**symbol))
        else {
            return fail(format!("unexpected character {:?}", self.rest.chars().next().unwrap_or_default()));
        };
        self.take(symbol.len());
        match symbol {
            "(" | "[" | "{" => self.brackets.push(at),
            ")" | "]" | "}" if self.brackets.pop().is_none() => return fail(format!("unexpected '{symbol}'")),
            _ => {}
        }
        Ok(Token::Symbol(symbol))
    }

    fn number(&mut self) -> Result<Token> {
        let radix = match self.rest.as_bytes() {
            [b'0', b'x' | b'X', ..] => 16,
            [b'0', b'o' | b'O', ..] => 8,
            [b'0', b'b' | b'B', ..] => 2,
            _ => return self.decimal(),
        };
        self.take(2);
        integer(self.take_while(|c| c.is_digit(radix)), radix)
    }

    fn decimal(&mut self) -> Result<Token> {
        let start = self.rest;
        let whole = self.take_while(|c| c.is_ascii_digit());
        if self.rest.starts_with('.') {
            self.take(1);
            self.take_while(|c| c.is_ascii_digit());
        }
        if let [b'e' | b'E', b'0'..=b'9' | b'+' | b'-', ..] = self.rest.as_bytes() {
            self.take(2);
            self.take_while(|c| c.is_ascii_digit());
        }
        let text = &start[..start.len() - self.rest.len()];
        if text != whole {
            return text.parse::<f64>().map_or(fail("invalid float literal"), |value| Ok(Token::Literal(value.into())));
        }
        if whole.starts_with('0') && whole.contains(|c| c != '0') {
            return fail(format!("obsolete form of octal literal; use 0o{}", &whole[1..]));
        }
        integer(whole, 10)
    }

    fn string(&mut self, raw: bool) -> Result<Token> {
        let long = self.rest.starts_with("\"\"\"") || self.rest.starts_with("'''");
        let quote = self.take(if long { 3 } else { 1 }).as_bytes();
        let bytes = self.rest.as_bytes();
        let mut length = 0;
        while !bytes[length..].starts_with(quote) {
            match bytes[length..] {
                [] => return fail("this string is never closed"),
                [b'\n', ..] if !long => return fail("unexpected newline in string"),
                [b'$', ..] if self.script.instruction_at(self.offset() + length).is_some() => {
                    return fail("this string is not closed before the template's text goes on");
                }
                [b'\\', _, ..] => length += 2,
                _ => length += 1,
            }
        }
        let content = self.take(length);
        self.take(quote.len());
        Ok(Token::Literal(if raw { content.into() } else { Value::from_bytes(unescape(content.as_bytes())?) }))
    }
}

fn integer(digits: &str, radix: u32) -> Result<Token> {
    match Value::parse_integer(digits, radix).map(|value: BigInt| Value::from(value)) {
        Some(value) => Ok(Token::Literal(value)),
        None => fail("invalid int literal"),
    }
}

/// An escape that means nothing keeps its backslash.
fn unescape(mut rest: &[u8]) -> Result<Vec<u8>> {
    let mut out = Vec::with_capacity(rest.len());
    loop {
        let (byte, length) = match *rest {
            [] => return Ok(out),
            [b'\\', b'\n', ..] => (None, 2),
            [b'\\', b'x', ..] => (Some(escaped_byte(rest.get(2..4).unwrap_or_default(), 16)?), 4),
            [b'\\', b'0'..=b'7', ..] => {
                let digits = rest[1..].iter().take(3).take_while(|c| (b'0'..=b'7').contains(c)).count();
                (Some(escaped_byte(&rest[1..=digits], 8)?), 1 + digits)
            }
            [b'\\', letter, ..] => match b"abfnrtv\\'\"".iter().position(|known| *known == letter) {
                Some(index) => (Some(b"\x07\x08\x0c\n\r\t\x0b\\'\""[index]), 2),
                None => (Some(b'\\'), 1),
            },
            [byte, ..] => (Some(byte), 1),
        };
        out.extend(byte);
        rest = &rest[length..];
    }
}

fn escaped_byte(digits: &[u8], radix: u32) -> Result<u8> {
    u8::from_str_radix(&String::from_utf8_lossy(digits), radix).or_else(|_| fail("invalid escape sequence"))
}
