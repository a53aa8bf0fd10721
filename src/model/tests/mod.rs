mod loading;
mod lstm;
mod real;
