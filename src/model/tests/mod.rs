mod crf;
mod loading;
mod lstm;
mod real;
