//! What is discarded is always freed.

use std::rc::Rc;

use pkg_document::{discard, free_after};

#[test]
fn a_few_values_wait_for_the_end_of_the_work() {
    let value = Rc::new(());
    free_after(|| {
        (0..100).for_each(|_| discard(value.clone()));
        assert_eq!(Rc::strong_count(&value), 5);
    });
    assert_eq!(Rc::strong_count(&value), 1);
    discard(value.clone());
    assert_eq!(Rc::strong_count(&value), 1);
}
