//! The files of burn-ner that its matrix products need, under the paths that they have there.

#![allow(dead_code, reason = "the rest of burn-ner uses it")]

#[path = "../../src/config/precision.rs"]
pub mod config;

#[path = "../../src/backend"]
pub mod backend {
    pub mod cpu {
        pub mod gemm;
        mod simd;
        mod transpose;
        pub mod view;
    }
}
