"""The files of a folder that describe its samples, such as labels, COCO's JSON and metadata.csv."""
