//! Functions of a string's bytes: checksums, base64 and base32.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use data_encoding::BASE32;
use ring::digest;

use super::{Function, derives, ok};
use crate::{Result, Text, Value, fail};

pub(super) const FUNCTIONS: &[Function] = &[
    derives("sha1sum", 1, 1, |_, a| sum(&digest::SHA1_FOR_LEGACY_USE_ONLY, &a[0])),
    derives("sha256sum", 1, 1, |_, a| sum(&digest::SHA256, &a[0])),
    derives("sha512sum", 1, 1, |_, a| sum(&digest::SHA512, &a[0])),
    derives("adler32sum", 1, 1, |_, a| {
        let step = |(low, high): (u32, u32), &byte: &u8| {
            ((low + u32::from(byte)) % 65521, (high + low + u32::from(byte)) % 65521)
        };
        let (low, high) = a[0].text()?.raw().iter().fold((1, 0), step);
        ok(((high << 16) | low).to_string())
    }),
    derives("b64enc", 1, 1, |_, a| ok(STANDARD.encode(a[0].text()?.raw()))),
    derives("b64dec", 1, 1, |_, a| {
        ok(decode_base64(a[0].str()?).map_or_else(|e| e.message().into(), |b| Text::from_bytes(&b)))
    }),
    derives("b32enc", 1, 1, |_, a| ok(BASE32.encode(&a[0].text()?.raw()))),
    derives("b32dec", 1, 1, |_, a| match BASE32.decode(a[0].str()?.replace(['\r', '\n'], "").as_bytes()) {
        Ok(bytes) => ok(Text::from_bytes(&bytes)),
        Err(error) => ok(format!("illegal base32 data at input byte {}", error.position)),
    }),
];

fn sum(algorithm: &'static digest::Algorithm, text: &Value) -> Result<Value> {
    ok(hex::encode(digest::digest(algorithm, &text.text()?.raw())))
}

pub(super) fn decode_base64(text: &str) -> Result<Vec<u8>> {
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
    );
    let text = text.replace(['\r', '\n'], "");
    LENIENT.decode(&text).or_else(|_| {
        let stray = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '+' && c != '/');
        fail(format!("illegal base64 data at input byte {}", stray.unwrap_or(text.len() / 4 * 4)))
    })
}
