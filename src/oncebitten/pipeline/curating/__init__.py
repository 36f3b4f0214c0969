"""What people and agents say of a lesson."""
