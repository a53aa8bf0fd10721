mod gradients;
mod kinds;
mod runs;
mod schedules;
