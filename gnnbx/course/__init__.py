"""What the lessons need beside the methods: exercise checks, and copies for students."""

from gnnbx.course.checking import check

__all__ = ["check"]
