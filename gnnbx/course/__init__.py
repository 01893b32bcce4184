"""What the lessons need beside the methods: exercise checks, and copies for students."""
