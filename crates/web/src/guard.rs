//! Who may ask: this machine's own pages and programs, or whoever holds the token.

use std::io;
use std::net::{IpAddr, SocketAddr};

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use subtle::ConstantTimeEq;

use crate::Shared;
use crate::refusal::{Refusal, Result};

/// For every answer that sets none of its own.
const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'; base-uri 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub struct Guard {
    /// As the user gave it.
    host: String,
    address: SocketAddr,
    /// `None` on loopback.
    token: Option<String>,
}

impl Guard {
    pub fn new(host: &str, address: SocketAddr) -> io::Result<Self> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
        let token = format!("{:032x}", u128::from_le_bytes(bytes));
        Ok(Self {
            host: host.to_owned(),
            address,
            token: (!address.ip().is_loopback()).then_some(token),
        })
    }

    pub fn url(&self) -> String {
        let query = self.token.as_ref().map(|token| format!("?token={token}"));
        let authority = match self.address.ip().is_unspecified() {
            true => format!("localhost:{}", self.address.port()),
            false => self.address.to_string(),
        };
        format!("http://{authority}/{}", query.unwrap_or_default())
    }

    /// Another site can point a name of its own at this machine, but not an address.
    fn is_own(&self, host: &str) -> bool {
        let Ok(authority) = host.parse::<Authority>() else {
            return false;
        };
        let name = authority.host();
        match name.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) => address.is_loopback() || self.token.is_some(),
            Err(_) => ["localhost", &self.host]
                .iter()
                .any(|own| name.eq_ignore_ascii_case(own)),
        }
    }

    /// With an answer, where the request only trades its token for a cookie.
    fn admit(&self, request: &Request) -> Result<Option<Response>> {
        let text = |name| Some(request.headers().get(name)?.to_str().unwrap_or_default());
        let Some(host) = text("host").filter(|host| self.is_own(host)) else {
            let message = "the workbench does not answer to this name; use the address it printed";
            return Err(Refusal::forbidden(message));
        };
        let is_page = request.method() == Method::GET && request.uri().path() == "/";
        // A browser sends no origin for another site's <img>, but says where it stands.
        let is_embedded =
            !is_page && matches!(text("sec-fetch-site"), Some("cross-site" | "same-site"));
        if is_embedded || text("origin").is_some_and(|it| it.strip_prefix("http://") != Some(host))
        {
            return Err(Refusal::forbidden("another site may not use the workbench"));
        }

        let Some(token) = &self.token else {
            return Ok(None);
        };
        let follows = |prefix: &str, text: &str| {
            let given = text.trim().strip_prefix(prefix);
            given.is_some_and(|given| given.as_bytes().ct_eq(token.as_bytes()).into())
        };
        let cookie = format!("lithoscope-{}=", self.address.port());
        if is_page
            && request
                .uri()
                .query()
                .is_some_and(|it| follows("token=", it))
        {
            let cookie = format!("{cookie}{token}; HttpOnly; SameSite=Lax; Path=/");
            return Ok(Some(
                ([(header::SET_COOKIE, cookie)], Redirect::to("/")).into_response(),
            ));
        }
        let mut cookies = text("cookie").unwrap_or_default().split(';');
        let bearer = text("authorization").is_some_and(|it| follows("Bearer ", it));
        if bearer || cookies.any(|it| follows(&cookie, it)) {
            return Ok(None);
        }
        let message = "open the address that the workbench printed, with its token";
        Err(Refusal::new(StatusCode::UNAUTHORIZED, message))
    }
}

pub async fn check(State(workbench): Shared, request: Request, next: Next) -> Response {
    let mut response = match workbench.guard.admit(&request) {
        Ok(None) => workbench.workers.admit(request, next).await,
        Ok(Some(response)) => response,
        Err(refusal) => refusal.into_response(),
    };
    for (name, value) in HEADERS {
        (response.headers_mut().entry(name)).or_insert(HeaderValue::from_static(value));
    }
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    fn status(guard: &Guard, uri: &str, headers: &[(&str, &str)]) -> u16 {
        let start = Request::builder().uri(uri);
        let request = (headers.iter()).fold(start, |it, (name, value)| it.header(*name, *value));
        match guard.admit(&request.body(().into()).unwrap()) {
            Ok(response) => response.map_or(200, |it| it.status().as_u16()),
            Err(refusal) => refusal.0.as_u16(),
        }
    }

    #[test]
    fn another_address_needs_the_token_in_a_header_or_in_a_cookie() {
        let guard = Guard::new("0.0.0.0", "0.0.0.0:8000".parse().unwrap()).unwrap();
        let (token, host) = (guard.token.as_ref().unwrap(), ("host", "192.0.2.7:8000"));
        let (bearer, cookie) = (
            format!("Bearer {token}"),
            format!("a=b; lithoscope-8000={token}"),
        );
        assert_eq!(status(&guard, "/api/runs", &[host]), 401);
        assert_eq!(
            status(&guard, "/?token=0", &[host, ("authorization", "Bearer 0")]),
            401
        );
        assert_eq!(status(&guard, &format!("/?token={token}"), &[host]), 303);
        assert_eq!(
            status(&guard, "/api/runs", &[host, ("authorization", &bearer)]),
            200
        );
        assert_eq!(
            status(&guard, "/api/runs", &[host, ("cookie", &cookie)]),
            200
        );
        assert_eq!(
            status(&guard, "/", &[("host", "example.com"), ("cookie", &cookie)]),
            403
        );
    }
}
