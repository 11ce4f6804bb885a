use pkg_resource::Path;

#[test]
fn a_printed_path_reads_back() {
    for key in ["plain", "a.b/c", "", "hosts[0]", "hosts[0].name"] {
        let path = Path::of_keys(&["spec", key, "value"]);
        assert_eq!(Path::parse(&path.to_string()), Some(path));
    }
    assert_eq!(Path::parse("spec['hosts[0]']"), Some(Path::of_keys(&["spec", "hosts[0]"])));
}
