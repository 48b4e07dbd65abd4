package domain

// Block keeps a user from buying in any sale.
type Block struct {
	UserID    string `json:"user_id"`
	CreatedAt Time   `json:"created_at"`
}
