[package]
name = "ldap"
version = "1.0.0"
