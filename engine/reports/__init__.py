"""What people and their other programs read: HTML pages, tables and edit lists."""
