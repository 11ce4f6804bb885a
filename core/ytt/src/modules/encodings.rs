//! `@ytt:base64`, `@ytt:md5` and `@ytt:sha256`.

use base64::Engine;
use base64::alphabet::{STANDARD, URL_SAFE};
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use pkg_starlark::{Args, Result, Thread, Value, fail};
use sha2::Digest;

use super::{Member, function};

pub(super) fn digest<D: Digest>(thread: &Thread, args: &Args) -> Result<Value> {
    let bytes = args.exactly::<1>()?[0].as_bytes()?;
    thread.spend(bytes.len() / 32)?;
    Ok(hex::encode(D::digest(bytes)).into())
}

pub(super) fn base64() -> Vec<Member> {
    vec![
        function("base64.encode", |_, args| Ok(engine(args)?.encode(args.positional::<1>()?[0].as_bytes()?).into())),
        function("base64.decode", |_, args| {
            let text = args.positional::<1>()?[0].as_str()?.replace(['\r', '\n'], "");
            engine(args)?.decode(text).map(Value::from_bytes).or_else(|_| fail("illegal base64 data"))
        }),
    ]
}

fn engine(args: &Args) -> Result<GeneralPurpose> {
    let [url, raw, strict] =
        args.keywords(["url", "raw", "strict"])?.map(|flag| flag.map_or(Ok(false), Value::as_bool));
    let raw = raw?;
    let config = GeneralPurposeConfig::new()
        .with_encode_padding(!raw)
        .with_decode_padding_mode(if raw {
            DecodePaddingMode::RequireNone
        } else {
            DecodePaddingMode::RequireCanonical
        })
        .with_decode_allow_trailing_bits(!strict?);
    Ok(GeneralPurpose::new(if url? { &URL_SAFE } else { &STANDARD }, config))
}
