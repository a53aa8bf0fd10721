mod design;
mod intervals;
