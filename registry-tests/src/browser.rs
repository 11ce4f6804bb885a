//! Headless Chromium, driven through chromedriver's WebDriver protocol.

use std::os::unix::fs::MetadataExt;

use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use crate::process::{Process, Scratch, free_port};
use crate::{PATIENCE, Result, poll, tls, tools, wait};

const FLAGS: [&str; 9] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--window-size=1280,800",
];

/// A browser with an empty profile. It ends when this is dropped.
pub struct Browser {
    session: String,
    _driver: Process,
    _scratch: Scratch,
}

/// One HTTP request. A body that is not JSON comes as a string.
pub fn http(method: &str, url: &str, headers: &[(&str, &str)], body: &Value) -> Result<(u16, HeaderMap, Value)> {
    let mut request = tls::client("")?.request(method.parse()?, url).timeout(PATIENCE);
    request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    if !body.is_null() {
        request = request.header("content-type", "application/json").body(body.to_string());
    }
    wait(async move {
        let response = request.send().await?;
        let (status, headers, text) = (response.status().as_u16(), response.headers().clone(), response.text().await?);
        Ok((status, headers, serde_json::from_str(&text).unwrap_or(Value::String(text))))
    })
}

impl Browser {
    pub fn start() -> Result<Self> {
        let [chromium, driver] = ["chromium", "chromedriver"].map(|name| {
            let hint = "hint: install Debian's packages chromium and chromium-driver, or your system's";
            tools::on_path(name).ok_or(format!("{name} is not on PATH\n{hint}"))
        });
        let (chromium, _, scratch, port) = (chromium?, driver?, Scratch::new()?, free_port()?);
        let url = format!("http://127.0.0.1:{port}");
        let mut driver = scratch.spawn("chromedriver", &[format!("--port={port}")])?;
        driver.until(|| http("GET", &format!("{url}/status"), &[], &Value::Null).is_ok())?;

        let mut flags = FLAGS.map(str::to_owned).to_vec();
        flags.push(format!("--user-data-dir={}", scratch.path.join("profile").display()));
        // Chromium's own sandbox does not start as root.
        flags.extend((scratch.path.metadata()?.uid() == 0).then(|| "--no-sandbox".to_owned()));
        let options = json!({"binary": chromium, "args": flags});
        let wanted = json!({"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "WARNING"}});
        let (_, _, answer) =
            http("POST", &format!("{url}/session"), &[], &json!({"capabilities": {"alwaysMatch": wanted}}))?;
        let id = answer["value"]["sessionId"].as_str().ok_or(format!("Chromium did not start: {answer}"))?;
        Ok(Self { session: format!("{url}/session/{id}"), _driver: driver, _scratch: scratch })
    }

    fn attempt(&self, command: &str, body: Value) -> Result<Value> {
        match http("POST", &format!("{}/{command}", self.session), &[], &body)? {
            (200, _, mut answer) => Ok(answer["value"].take()),
            (_, _, answer) => Err(format!("{command}: {}", answer["value"]["message"]).into()),
        }
    }

    pub fn open(&self, url: &str) {
        self.attempt("url", json!({"url": url})).unwrap();
    }

    pub fn reload(&self) {
        self.attempt("refresh", json!({})).unwrap();
    }

    /// Shows the page as on a screen of this width, with the system's light or dark theme.
    pub fn emulate(&self, width: u32, theme: &str) {
        let screen = json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        let media = json!({"features": [{"name": "prefers-color-scheme", "value": theme}]});
        for (command, params) in [("Emulation.setDeviceMetricsOverride", screen), ("Emulation.setEmulatedMedia", media)]
        {
            self.attempt("goog/cdp/execute", json!({"cmd": command, "params": params})).unwrap();
        }
    }

    /// Runs the body of a function in the page, and gives what it returns.
    pub fn run(&self, script: &str) -> Value {
        self.attempt("execute/sync", json!({"script": script, "args": []})).unwrap()
    }

    /// The visible text of all that a CSS selector matches.
    pub fn text(&self, selector: &str) -> String {
        let script = format!("return [...document.querySelectorAll({})].map(it => it.innerText)", json!(selector));
        self.run(&format!("{script}.join('\\n')")).as_str().unwrap_or_default().to_owned()
    }

    /// Waits until that text has each of the words.
    #[track_caller]
    pub fn shows(&self, selector: &str, words: &[&str]) {
        let shown = poll(|| Some(self.text(selector)).filter(|text| words.iter().all(|word| text.contains(word))));
        assert!(shown.is_some(), "`{selector}` does not show {words:?}; the page says:\n{}", self.text("body"));
    }

    /// Waits until that text has none of the words.
    #[track_caller]
    pub fn lacks(&self, selector: &str, words: &[&str]) {
        let gone = poll(|| Some(self.text(selector)).filter(|text| !words.iter().any(|word| text.contains(word))));
        assert!(gone.is_some(), "`{selector}` still shows one of {words:?}; the page says:\n{}", self.text("body"));
    }

    /// Clicks the first element that matches, once there is one.
    #[track_caller]
    pub fn click(&self, selector: &str) {
        let click = || {
            let found = self.attempt("element", json!({"using": "css selector", "value": selector})).ok()?;
            let id = found.as_object()?.values().next()?.as_str()?;
            // WebDriver would scroll it only to the edge, which may be under a sticky bar.
            let centre = "arguments[0].scrollIntoView({block: 'center'})";
            self.attempt("execute/sync", json!({"script": centre, "args": [found]})).ok()?;
            self.attempt(&format!("element/{id}/click"), json!({})).ok()
        };
        assert!(poll(click).is_some(), "cannot click `{selector}`; the page says:\n{}", self.text("body"));
    }

    /// Presses a key for each character. WebDriver has private characters for keys such as Enter.
    pub fn press(&self, keys: &str) {
        let strokes = keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|way| json!({"type": way, "value": key})));
        let keyboard = json!({"type": "key", "id": "keyboard", "actions": Vec::from_iter(strokes)});
        self.attempt("actions", json!({"actions": [keyboard]})).unwrap();
    }

    /// The errors and warnings in the console since the last call, such as exceptions and what the CSP blocked.
    pub fn complaints(&self) -> Vec<Value> {
        serde_json::from_value(self.attempt("se/log", json!({"type": "browser"})).unwrap()).unwrap()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        _ = http("DELETE", &self.session, &[], &Value::Null);
    }
}
