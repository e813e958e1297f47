"""The window around the tabs: menus, the sidebar, opening, projects and the report."""
