mod crf;
mod loading;
mod real;
