//! RSA keys. Finding their primes takes longer than all else in a chart, so a sieve spares most of the tests, and
//! several threads search at once.

use std::sync::{Mutex, PoisonError};
use std::thread;

use crypto_bigint::modular::runtime_mod::{DynResidue, DynResidueParams};
use crypto_bigint::{U1024, U2048, Uint};
use rsa::{BigUint, RsaPrivateKey};

use crate::{Host, Result, fail, foreign};

const EXPONENT: usize = 65537;
/// How many odd numbers are tried from one random start.
const WINDOW: usize = 1 << 12;
/// Rounds of Miller-Rabin with random bases, the most that FIPS 186-5 asks for random primes of 1024 bits or more.
const ROUNDS: usize = 5;
const MOST_THREADS: usize = 8;
const ATTEMPTS: usize = 16;

#[derive(Clone, Copy)]
pub(super) enum Size {
    Bits2048,
    Bits4096,
}

pub(super) fn rsa_key(host: &dyn Host, size: Size) -> Result<RsaPrivateKey> {
    let [p, q] = match size {
        // A deeper sieve pays when each test costs more.
        Size::Bits2048 => two_primes::<{ U1024::LIMBS }>(host, &odd_primes_below(1 << 17))?,
        Size::Bits4096 => two_primes::<{ U2048::LIMBS }>(host, &odd_primes_below(1 << 20))?,
    };
    RsaPrivateKey::from_p_q(p, q, EXPONENT.into()).map_err(foreign)
}

fn odd_primes_below(limit: usize) -> Vec<usize> {
    let mut composite = vec![false; limit / 2];
    let is_prime = |&number: &usize| {
        let is_prime = !composite[number / 2];
        if is_prime {
            composite.iter_mut().skip(number.saturating_mul(number) / 2).step_by(number).for_each(|mark| *mark = true);
        }
        is_prime
    };
    (3..limit).step_by(2).filter(is_prime).collect()
}

/// The first two primes that any threads find. Each comes from a random start of its own, so they lie far apart.
fn two_primes<const LIMBS: usize>(host: &dyn Host, factors: &[usize]) -> Result<[BigUint; 2]> {
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    let found = Mutex::new(Vec::new());
    let primes = || found.lock().unwrap_or_else(PoisonError::into_inner);
    for _ in 0..ATTEMPTS {
        let searches = Mutex::new((0..=threads).map(|_| Search::<LIMBS>::new(host)).collect::<Vec<_>>());
        let next = || searches.lock().ok()?.pop().filter(|_| primes().len() < 2);
        let work = || {
            while let Some(search) = next() {
                let prime = search.run(factors, &|| primes().len() < 2);
                primes().extend(prime);
            }
        };
        thread::scope(|scope| {
            // If no thread starts, this one does the work.
            (1..threads).for_each(|_| _ = thread::Builder::new().spawn_scoped(scope, work));
            work();
        });
        if let [p, q, ..] = &primes()[..] {
            return Ok([p.clone(), q.clone()]);
        }
    }
    fail("the source of randomness gives no primes")
}

struct Search<const LIMBS: usize> {
    /// An odd number whose two top bits are set, so that the product of two has its full size.
    start: Vec<u8>,
    bases: [Uint<LIMBS>; ROUNDS],
}

impl<const LIMBS: usize> Search<LIMBS> {
    fn new(host: &dyn Host) -> Self {
        let random = || {
            let mut bytes = vec![0; Uint::<LIMBS>::BYTES];
            host.fill_random(&mut bytes);
            bytes
        };
        let mut start = random();
        start[0] |= 0xC0;
        start[Uint::<LIMBS>::BYTES - 1] |= 1;
        Self { start, bases: [(); ROUNDS].map(|()| Uint::from_be_slice(&random())) }
    }

    /// The first prime from the start on that suits the exponent, while one `is_wanted`.
    fn run(&self, factors: &[usize], is_wanted: &dyn Fn() -> bool) -> Option<BigUint> {
        let start = Uint::<LIMBS>::from_be_slice(&self.start);
        let candidate = |offset: usize| start.wrapping_add(&Uint::from_u64(offset as u64));
        let is_prime = |number: Uint<LIMBS>| number >= start && is_probably_prime(&number, &self.bases);
        let offset = self.sieve(factors).take_while(|_| is_wanted()).find(|&offset| is_prime(candidate(offset)))?;
        Some(BigUint::from_bytes_be(&self.start) + offset as u64)
    }

    /// The distances from the start of the odd numbers that have none of the factors.
    fn sieve(&self, factors: &[usize]) -> impl Iterator<Item = usize> {
        let remainder = |divisor: usize| {
            let words = self.start.as_chunks::<4>().0.iter().map(|word| u64::from(u32::from_be_bytes(*word)));
            words.fold(0, |rest, word| (rest << 32 | word) % divisor as u64) as usize
        };
        let mut struck = vec![false; 2 * WINDOW];
        for &factor in factors {
            struck.iter_mut().skip((factor - remainder(factor)) % factor).step_by(factor).for_each(|mark| *mark = true);
        }
        let base = remainder(EXPONENT);
        (0..2 * WINDOW).step_by(2).filter(move |&offset| !struck[offset] && (base + offset) % EXPONENT != 1)
    }
}

/// Miller-Rabin for an odd number: first to base 2, whose powers need no multiplication, and then to `bases`.
fn is_probably_prime<const LIMBS: usize>(number: &Uint<LIMBS>, bases: &[Uint<LIMBS>]) -> bool {
    let (modulus, even) = (DynResidueParams::new(number), number.wrapping_sub(&Uint::ONE));
    let (one, twos) = (DynResidue::one(modulus), even.trailing_zeros());
    let odd = even.shr_vartime(twos);
    let passes = |power: DynResidue<LIMBS>| {
        power == one || std::iter::successors(Some(power), |it| Some(it.square())).take(twos).any(|it| it == -one)
    };
    let power_of_two = (0..odd.bits()).rev().fold(one, |power, bit| {
        let square = power.square();
        if odd.bit_vartime(bit) { square.add(&square) } else { square }
    });
    passes(power_of_two) && bases.iter().all(|base| passes(DynResidue::new(base, modulus).pow(&odd)))
}
