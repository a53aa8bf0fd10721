//! The endpoints, which `openapi.json` describes.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::refusal::{Reason, Refusal};
use super::request::{Body, Object};
use super::{App, label_studio, metrics};
use crate::api::{Entity, redacted};

/// The page may load only this server's own files.
const POLICY: &str = "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'";

pub fn router(app: &Arc<App>) -> Router {
    let page = file("text/html; charset=utf-8", include_str!("page.html"));
    let script = file("text/javascript; charset=utf-8", include_str!("page.js"));
    let spec = file("application/json", include_str!("openapi.json"));
    let not_found = "there is no such endpoint; /openapi.json lists them";
    let wrong_method = "this endpoint takes another method";
    Router::new()
        .route("/", page.post(hugging_face))
        .route("/page.js", script)
        .route("/page.css", file("text/css", include_str!("page.css")))
        .route("/openapi.json", spec)
        .route("/health", get(health))
        .route("/metrics", get(report))
        .route("/v1/tag", post(tag))
        .route("/v1/redact", post(redact))
        .nest("/label-studio", label_studio::router())
        .fallback(async move || Refusal::new(StatusCode::NOT_FOUND, not_found))
        .method_not_allowed_fallback(async move || {
            Refusal::new(StatusCode::METHOD_NOT_ALLOWED, wrong_method)
        })
        .layer(from_fn_with_state(app.clone(), guard))
        .with_state(app.clone())
}

fn file(content_type: &'static str, text: &'static str) -> MethodRouter<Arc<App>> {
    get(async move || ([(header::CONTENT_TYPE, content_type)], text))
}

/// Every request passes through this.
async fn guard(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let started = Instant::now();
    let route = request.extensions().get::<MatchedPath>().cloned();
    let mut response = match app.server.access.check(&request) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    response.headers_mut().extend(
        [
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::CACHE_CONTROL, "no-store"),
        ]
        .map(|(name, value)| (name, HeaderValue::from_static(value))),
    );
    let route = route.as_ref().map_or("other", MatchedPath::as_str);
    // Label Studio shows its user only the status.
    if let Some(Reason(reason)) = response.extensions().get()
        && route.starts_with("/label-studio/")
    {
        let warning = format!("a request to {route} was refused: {reason}");
        app.server.monitor.warn(warning);
    }
    let (status, time) = (response.status(), started.elapsed());
    app.metrics.record(route, status, time);
    response
}

async fn health() -> Json<Value> {
    Json(json!({"status": "ok"}))
}

async fn report(State(app): State<Arc<App>>) -> impl IntoResponse {
    let headers = [(header::CONTENT_TYPE, metrics::CONTENT_TYPE)];
    (headers, app.metrics.text())
}

/// A field that is not known is refused, or an option in it would seem to have been applied.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Texts {
    texts: Vec<String>,
}

async fn tag(
    State(app): State<Arc<App>>,
    Body(Texts { texts }): Body<Texts>,
) -> Result<Response, Refusal> {
    // Not `json!`, which would widen each score to f64 and print other digits than `predict` does.
    #[derive(Serialize)]
    struct Reply<'a> {
        documents: Vec<Document<'a>>,
    }
    #[derive(Serialize)]
    struct Document<'a> {
        text: &'a str,
        entities: Vec<Entity>,
    }
    let texts = texts.into();
    let found = app.queues.tag(&texts).await?;
    let both = texts.iter().zip(found);
    let documents = Vec::from_iter(both.map(|(text, entities)| Document { text, entities }));
    Ok(Json(Reply { documents }).into_response())
}

async fn redact(
    State(app): State<Arc<App>>,
    Body(Texts { texts }): Body<Texts>,
) -> Result<Json<Value>, Refusal> {
    let texts = texts.into();
    let found = app.queues.tag_for_redaction(&texts).await?;
    // Many texts would hold up this thread's other requests.
    let masked = tokio::task::spawn_blocking(move || {
        let both = texts.iter().zip(&found);
        Vec::from_iter(both.map(|(text, entities)| redacted(text, entities)))
    });
    let failed = |_| {
        Refusal::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "the texts could not be masked",
        )
    };
    Ok(Json(json!({"texts": masked.await.map_err(failed)?})))
}

#[derive(Deserialize)]
struct HuggingFaceRequest {
    inputs: Inputs,
    parameters: Option<Object<Parameters>>,
}

#[derive(Default, Deserialize)]
struct Parameters {
    ignore_labels: Option<HashSet<String>>,
    /// It is read only so that `none` is refused, since entities are always whole.
    #[serde(rename = "aggregation_strategy")]
    _aggregation: Option<Aggregation>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Aggregation {
    Simple,
    First,
    Average,
    Max,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "must be a text, or a list of texts")]
enum Inputs {
    One(String),
    Several(Vec<String>),
}

async fn hugging_face(
    State(app): State<Arc<App>>,
    Body(HuggingFaceRequest { inputs, parameters }): Body<HuggingFaceRequest>,
) -> Result<Json<Value>, Refusal> {
    let parameters = parameters.map(|it| it.0).unwrap_or_default();
    let mut ignored = parameters.ignore_labels.unwrap_or_default();
    let labels = app.server.tagger.labels().into_iter();
    // The rest of the list is not kept while the request waits.
    let ignored = Vec::from_iter(labels.filter_map(move |label| ignored.take(label)));
    let reply = |entities: &Vec<Entity>| {
        let kept = entities.iter().filter(|it| !ignored.contains(&it.label));
        Value::from_iter(kept.map(|it| {
            json!({
                "entity_group": it.label,
                "score": it.score,
                "word": it.text,
                "start": it.chars.start,
                "end": it.chars.end,
            })
        }))
    };
    Ok(Json(match inputs {
        Inputs::One(text) => reply(&app.queues.tag(&[text].into()).await?[0]),
        Inputs::Several(texts) => {
            Value::from_iter(app.queues.tag(&texts.into()).await?.iter().map(reply))
        }
    }))
}
