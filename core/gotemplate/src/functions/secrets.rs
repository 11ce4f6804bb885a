//! Random values, password hashes, derived passwords and AES.

use aes::cipher::{BlockDecryptMut, BlockEncryptMut, KeyIvInit, block_padding::Pkcs7};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use ring::hmac;

use super::bytes::decode_base64;
use super::{Function, derives, ok};
use crate::{Engine, Host, Result, Text, Value, check_items, fail, foreign};

pub(super) const FUNCTIONS: &[Function] = &[
    derives("randAlphaNum", 1, 1, |e, a| random_text(e, "randAlphaNum", a, u8::is_ascii_alphanumeric)),
    derives("randAlpha", 1, 1, |e, a| random_text(e, "randAlpha", a, u8::is_ascii_alphabetic)),
    derives("randNumeric", 1, 1, |e, a| random_text(e, "randNumeric", a, u8::is_ascii_digit)),
    derives("randAscii", 1, 1, |e, a| random_text(e, "randAscii", a, |byte| (b' '..=b'~').contains(byte))),
    derives("randBytes", 1, 1, |e, a| {
        let mut bytes = vec![0; length(&a[0])?];
        e.generate_text("randBytes", a, |e| {
            e.host.fill_random(&mut bytes);
            Ok(STANDARD.encode(&bytes))
        })
    }),
    derives("randInt", 2, 2, |e, a| {
        let (low, high) = (a[0].as_int()?, a[1].as_int()?);
        if low >= high {
            return fail("the minimum must be below the maximum");
        }
        let text = e.generate_text("randInt", a, |e| {
            Ok(low.wrapping_add_unsigned(below(e.host, high.abs_diff(low))).to_string())
        })?;
        Ok(text.with(Value::int(text.str()?.parse().map_err(foreign)?)))
    }),
    derives("shuffle", 1, 1, |e, a| {
        let mut chars: Vec<char> = a[0].str()?.chars().collect();
        e.generate_text("shuffle", a, |e| {
            (1..chars.len()).for_each(|at| chars.swap(at, below(e.host, at as u64 + 1) as usize));
            Ok(chars.iter().collect())
        })
    }),
    derives("uuidv4", 0, 0, |e, a| e.generate_text("uuidv4", a, |e| Ok(uuid(random(e.host))))),
    derives("bcrypt", 1, 1, |e, a| hash_password(e, "bcrypt", a, "")),
    derives("htpasswd", 2, 2, |e, a| match a[0].str()? {
        user if user.contains(':') => ok(format!("invalid username: {user}")),
        user => hash_password(e, "htpasswd", a, &format!("{user}:")),
    }),
    derives("derivePassword", 5, 5, derive_password),
    derives("encryptAES", 2, 2, encrypt),
    derives("decryptAES", 2, 2, decrypt),
];

pub(super) fn random<const N: usize>(host: &dyn Host) -> [u8; N] {
    let mut bytes = [0; N];
    host.fill_random(&mut bytes);
    bytes
}

/// A number below `bound`. The bias is under one part in 2^64.
fn below(host: &dyn Host, bound: u64) -> u64 {
    (u128::from_le_bytes(random(host)) % u128::from(bound)) as u64
}

fn length(value: &Value) -> Result<usize> {
    let length = value.as_int()?.max(0) as usize;
    check_items(length).map(|()| length)
}

fn random_text(engine: &mut Engine<'_>, function: &str, a: &[Value], allowed: fn(&u8) -> bool) -> Result<Value> {
    let (length, alphabet) = (length(&a[0])?, (0..128u8).filter(allowed).collect::<Vec<u8>>());
    engine.generate_text(function, a, |engine| {
        let mut bytes = vec![0; length * 8];
        engine.host.fill_random(&mut bytes);
        let pick =
            |chunk: &[u8; 8]| char::from(alphabet[(u64::from_le_bytes(*chunk) % alphabet.len() as u64) as usize]);
        Ok(bytes.as_chunks::<8>().0.iter().map(pick).collect())
    })
}

fn uuid(mut bytes: [u8; 16]) -> String {
    bytes[6] = (bytes[6] & 0x0F) | 0x40;
    bytes[8] = (bytes[8] & 0x3F) | 0x80;
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|range| hex::encode(&bytes[range])).join("-")
}

fn hash_password(engine: &mut Engine<'_>, function: &str, a: &[Value], lead: &str) -> Result<Value> {
    let password = a[a.len() - 1].text()?.raw();
    if password.len() > 72 {
        return fail("bcrypt takes a password of at most 72 bytes");
    }
    engine.count_slow_call()?;
    let fits = |parts: &[String]| {
        let hash = parts.first().and_then(|text| text.strip_prefix(lead)).filter(|hash| hash.starts_with("$2a$10$"));
        hash.is_some_and(|hash| bcrypt::verify(&password, hash).unwrap_or(false))
    };
    let (parts, taint) = engine.generate_checked(function, a, None, fits, |engine| {
        let hash = bcrypt::hash_with_salt(&password, 10, random(engine.host)).map_err(foreign)?;
        Ok(vec![format!("{lead}{}", hash.format_for_version(bcrypt::Version::TwoA))])
    })?;
    Ok(Value { taint, ..Value::from(parts.concat()) })
}

fn aes_key(password: &Value) -> Result<[u8; 32]> {
    let mut key = [0; 32];
    key.iter_mut().zip(password.text()?.raw().iter()).for_each(|(slot, byte)| *slot = *byte);
    Ok(key)
}

fn encrypt(engine: &mut Engine<'_>, a: &[Value]) -> Result<Value> {
    let (key, plain) = (aes_key(&a[0])?, a[1].text()?.raw());
    if plain.is_empty() {
        return ok("");
    }
    engine.generate_text("encryptAES", a, |engine| {
        let start: [u8; 16] = random(engine.host);
        let cipher = cbc::Encryptor::<aes::Aes256>::new_from_slices(&key, &start).map_err(foreign)?;
        Ok(STANDARD.encode([&start[..], &cipher.encrypt_padded_vec_mut::<Pkcs7>(&plain)].concat()))
    })
}

fn decrypt(_: &mut Engine<'_>, a: &[Value]) -> Result<Value> {
    let bytes = decode_base64(a[1].str()?)?;
    if bytes.is_empty() {
        return ok("");
    }
    let (start, body) = bytes.split_at(bytes.len().min(16));
    let cipher = cbc::Decryptor::<aes::Aes256>::new_from_slices(&aes_key(&a[0])?, start).map_err(foreign)?;
    let Ok(plain) = cipher.decrypt_padded_vec_mut::<Pkcs7>(body) else {
        return fail("the password is wrong, or the text is damaged");
    };
    ok(Text::from_bytes(&plain))
}

/// The slow half of `derivePassword`. A helmfile derives many passwords from few keys, so its keys are kept.
fn master_key(engine: &mut Engine<'_>, password: Vec<u8>, salt: Vec<u8>) -> Result<[u8; 64]> {
    let (known, inputs) = (engine.workspace.map(|workspace| &workspace.master_keys().0), (password, salt));
    if let Some(key) = known.and_then(|known| known.borrow().get(&inputs).copied()) {
        return Ok(key);
    }
    engine.count_slow_call()?;
    let (mut key, cost) = ([0; 64], scrypt::Params::new(15, 8, 2, 64).map_err(foreign)?);
    scrypt::scrypt(&inputs.0, &inputs.1, &cost, &mut key).map_err(foreign)?;
    if let Some(known) = known {
        known.borrow_mut().insert(inputs, key);
    }
    Ok(key)
}

/// The Master Password algorithm.
fn derive_password(engine: &mut Engine<'_>, a: &[Value]) -> Result<Value> {
    let patterns = match a[1].str()? {
        "maximum" => "anoxxxxxxxxxxxxxxxxx axxxxxxxxxxxxxxxxxno",
        "long" => {
            "CvcvnoCvcvCvcv CvcvCvcvnoCvcv CvcvCvcvCvcvno CvccnoCvcvCvcv CvccCvcvnoCvcv CvccCvcvCvcvno CvcvnoCvccCvcv \
             CvcvCvccnoCvcv CvcvCvccCvcvno CvcvnoCvcvCvcc CvcvCvcvnoCvcc CvcvCvcvCvccno CvccnoCvccCvcv CvccCvccnoCvcv \
             CvccCvccCvcvno CvcvnoCvccCvcc CvcvCvccnoCvcc CvcvCvccCvccno CvccnoCvcvCvcc CvccCvcvnoCvcc CvccCvcvCvccno"
        }
        "medium" => "CvcnoCvc CvcCvcno",
        "short" => "Cvcn",
        "basic" => "aaanaaan aannaaan aaannaaa",
        "pin" => "nnnn",
        other => return ok(format!("cannot find password template {other}")),
    };
    let scoped = |text: &str| {
        [b"com.lyndir.masterpassword".as_slice(), &(text.len() as u32).to_be_bytes(), text.as_bytes()].concat()
    };
    let key = master_key(engine, a[2].text()?.raw().into_owned(), scoped(a[3].str()?))?;
    let message = [scoped(a[4].str()?), (a[0].as_int()? as u32).to_be_bytes().to_vec()].concat();
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), &message);
    let (seed, patterns): (&[u8], Vec<&str>) = (tag.as_ref(), patterns.split(' ').collect());
    let pick = |(class, &byte): (char, &u8)| {
        let choices: &[u8] = match class {
            'C' => b"BCDFGHJKLMNPQRSTVWXYZ",
            'v' => b"aeiou",
            'c' => b"bcdfghjklmnpqrstvwxyz",
            'a' => b"AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz",
            'n' => b"0123456789",
            'o' => b"@&%?,=[]_:-+*$#!'^~;()/.",
            _ => b"AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz0123456789!@#$%^&*()",
        };
        char::from(choices[usize::from(byte) % choices.len()])
    };
    ok(patterns[usize::from(seed[0]) % patterns.len()].chars().zip(&seed[1..]).map(pick).collect::<String>())
}
