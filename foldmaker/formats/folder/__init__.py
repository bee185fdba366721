"""A folder of images, audio or other files, as a table with a row for each sample."""
