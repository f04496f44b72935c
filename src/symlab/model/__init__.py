"""The teacher-student model: links, networks, problems and what theory predicts."""
